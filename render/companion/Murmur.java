package flinksync;

import static java.lang.Long.rotateLeft;
import static java.lang.Long.rotateRight;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** MurmurHash3, x64, 128 bits, seed 0: Flink's hash for operator ids. Each step can be undone. */
final class Murmur {
    private static final int BLOCK = 16;
    private static final long C1 = 0x87c37b91114253d5L;
    private static final long C2 = 0x4cf5ad432745937fL;
    private static final long N1 = 0x52dce729;
    private static final long N2 = 0x38495ab5;
    private static final long F1 = 0xff51afd7ed558ccdL;
    private static final long F2 = 0xc4ceb9fe1a85ec53L;
    private static final long OVER_C1 = inverse(C1);
    private static final long OVER_C2 = inverse(C2);
    private static final long LOW_BITS = 0x0101010101010101L;
    private static final long HIGH_BITS = 0x8080808080808080L;

    private long h1;
    private long h2;

    private Murmur() {}

    static byte[] hash(byte[] bytes) {
        Murmur state = new Murmur();
        ByteBuffer padded = littleEndian(Arrays.copyOf(bytes, bytes.length + BLOCK));
        for (int block = 0; block < bytes.length / BLOCK; block++) {
            state.add(padded.getLong(), padded.getLong());
        }
        long h1 = state.h1 ^ scramble1(padded.getLong()) ^ bytes.length;
        long h2 = state.h2 ^ scramble2(padded.getLong()) ^ bytes.length;
        h1 += h2;
        h2 += h1;
        h1 = finish(h1);
        h2 = finish(h2);
        return littleEndian(new byte[BLOCK]).putLong(h1 + h2).putLong(h1 + 2 * h2).array();
    }

    /**
     * Two blocks: the first is "flinksync" and a counter, and the second follows from the hash.
     * About one count in 70,000 gives a second block that is ASCII.
     */
    static byte[] asciiTextWithHash(byte[] hash) {
        long sum1 = littleEndian(hash).getLong(0);
        long sum2 = littleEndian(hash).getLong(Long.BYTES);
        long end1 = unfinish(2 * sum1 - sum2);
        long end2 = unfinish(sum2 - sum1) - end1;
        end1 = (end1 - end2) ^ 2 * BLOCK;
        end2 ^= 2 * BLOCK;
        long rotated1 = (end1 - N1) * inverse(5);
        long mixed2 = rotateRight((end2 - N2) * inverse(5) - end1, 31);

        ByteBuffer text = littleEndian(Arrays.copyOf(
                "flinksyncaaaaaaa".getBytes(StandardCharsets.US_ASCII), 2 * BLOCK));
        while (true) {
            Murmur state = new Murmur();
            state.add(text.getLong(0), text.getLong(Long.BYTES));
            long k1 = unscramble1(rotateRight(rotated1 - state.h2, 27) ^ state.h1);
            long k2 = unscramble2(mixed2 ^ state.h2);
            if (isAscii(k1) && isAscii(k2)) {
                return text.putLong(BLOCK, k1).putLong(BLOCK + Long.BYTES, k2).array();
            }
            int digit = BLOCK - 1;
            for (; text.get(digit) == 'z'; digit--) {
                text.put(digit, (byte) 'a');
            }
            text.put(digit, (byte) (text.get(digit) + 1));
        }
    }

    private void add(long k1, long k2) {
        h1 = (rotateLeft(h1 ^ scramble1(k1), 27) + h2) * 5 + N1;
        h2 = (rotateLeft(h2 ^ scramble2(k2), 31) + h1) * 5 + N2;
    }

    /** Each byte is from 1 to 127. */
    private static boolean isAscii(long bytes) {
        return ((bytes | (bytes - LOW_BITS)) & HIGH_BITS) == 0;
    }

    private static long scramble1(long k) {
        return rotateLeft(k * C1, 31) * C2;
    }

    private static long scramble2(long k) {
        return rotateLeft(k * C2, 33) * C1;
    }

    private static long unscramble1(long k) {
        return rotateRight(k * OVER_C2, 31) * OVER_C1;
    }

    private static long unscramble2(long k) {
        return rotateRight(k * OVER_C1, 33) * OVER_C2;
    }

    private static long finish(long h) {
        return fold(fold(fold(h) * F1) * F2);
    }

    private static long unfinish(long h) {
        return fold(fold(fold(h) * inverse(F2)) * inverse(F1));
    }

    /** Its own inverse. */
    private static long fold(long h) {
        return h ^ h >>> 33;
    }

    private static long inverse(long odd) {
        return BigInteger.valueOf(odd).modInverse(BigInteger.ONE.shiftLeft(Long.SIZE)).longValue();
    }

    private static ByteBuffer littleEndian(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }
}
