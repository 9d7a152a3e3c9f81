package flinksync;

import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;

/** What main() prints in a preflight. Only so much goes to the log, or it would bury the report. */
final class Output extends OutputStream {
    private static final int MOST_BYTES = 256 * 1024;
    private static final int LONGEST_LINE = 500;

    private final PrintStream log;
    private final ByteArrayOutputStream line = new ByteArrayOutputStream();
    private String lastLine = "";
    private int written;

    Output(PrintStream log) {
        this.log = log;
    }

    @Override
    public synchronized void write(int each) {
        if (written < MOST_BYTES) {
            written++;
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
