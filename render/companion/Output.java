package flinksync;

import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;

/** Passes on what main() prints, up to a limit, and keeps the last line. */
final class Output extends OutputStream {
    private static final int LONGEST_LINE = 500;

    private final PrintStream log;
    private final ByteArrayOutputStream line = new ByteArrayOutputStream();
    private String lastLine = "";
    private long bytesLeft;

    Output(PrintStream log, long mostBytes) {
        this.log = log;
        bytesLeft = mostBytes;
    }

    @Override
    public synchronized void write(int each) {
        if (bytesLeft > 0) {
            bytesLeft--;
            log.write(each);
        }
        if (each == '\n') {
            String text = new String(line.toByteArray(), StandardCharsets.UTF_8).trim();
            lastLine = text.isEmpty() ? lastLine : text;
            line.reset();
        } else if (line.size() < LONGEST_LINE) {
            line.write(each);
        }
    }

    /** For a program that ends without an exception, and has most likely printed why. */
    synchronized String lastWords() {
        return lastLine.isEmpty() ? "" : ", after it printed: " + lastLine;
    }
}
