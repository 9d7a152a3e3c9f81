package flinksync;

import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/**
 * A JSON object for the agent, which finds it as a line of the pod's log. sync/flink/companion.c
 * reads it, and says what the keys mean.
 */
final class Report {
    private static final int LONGEST_TEXT = 2000;
    private static final int MAX_CAUSES = 20;

    private final List<String> members = new ArrayList<>();

    /** Takes text, numbers, booleans, reports, exceptions and lists of those; skips null. */
    synchronized Report put(String key, Object value) {
        if (value != null) {
            members.add(quoted(key) + ":" + json(value));
        }
        return this;
    }

    /** Whatever was printed before may have left its line open. */
    void print(PrintStream out) {
        out.print("\nflinksync-report: " + this + "\n");
        out.flush();
    }

    @Override
    public synchronized String toString() {
        return "{" + String.join(",", members) + "}";
    }

    private static String json(Object value) {
        if (value instanceof List) {
            return ((List<?>) value).stream()
                    .map(Report::json)
                    .collect(Collectors.joining(",", "[", "]"));
        }
        if (value instanceof Throwable) {
            return quoted(causes((Throwable) value));
        }
        return value instanceof String ? quoted(shortened(value.toString())) : value.toString();
    }

    /** A stack trace with one stand-in for the frames of each exception. */
    private static String causes(Throwable outermost) {
        List<String> causes = new ArrayList<>();
        for (Throwable each = outermost;
                each != null && causes.size() < MAX_CAUSES;
                each = each.getCause()) {
            causes.add(shortened(each.toString()));
        }
        return String.join("\n\t...\nCaused by: ", causes);
    }

    private static String shortened(String text) {
        return text.length() > LONGEST_TEXT ? text.substring(0, LONGEST_TEXT) : text;
    }

    /** In ASCII, so that the JVM's encoding does not matter. */
    private static String quoted(String text) {
        StringBuilder out = new StringBuilder("\"");
        for (char each : text.toCharArray()) {
            boolean isPlain = each >= ' ' && each <= '~' && each != '"' && each != '\\';
            out.append(isPlain ? each : String.format("\\u%04x", each == 0 ? ' ' : (int) each));
        }
        return out.append('"').toString();
    }
}
