package flinksync;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Fills in job.expandVariables. The kubelet could, but then the values would stand in the
 * JobManager's command line, which Flink logs.
 */
final class Variables {
    private static final String PREFIX = "variable:";
    private static final Pattern REFERENCE = Pattern.compile("\\$\\((\\w+)\\)");
    private static final int SHORTEST_PIECE = 8;

    /** Those that follow the "variable:NAME" words, with each $(NAME) replaced. */
    final String[] words;

    private final Map<String, String> values = new HashMap<>();

    Variables(String[] given) {
        int count = 0;
        for (; given[count].startsWith(PREFIX); count++) {
            String name = given[count].substring(PREFIX.length());
            values.put(name, System.getenv(name));
            if (values.get(name) == null) {
                throw new IllegalArgumentException(
                        "job.expandVariables names " + name + ", which the JobManager lacks");
            }
        }
        words = Arrays.stream(given, count, given.length)
                .map(word -> fillIn(word, UnaryOperator.identity()))
                .toArray(String[]::new);
    }

    String fillIn(String text, UnaryOperator<String> escape) {
        Matcher reference = REFERENCE.matcher(text);
        StringBuffer filled = new StringBuffer();
        while (reference.find()) {
            String value = escape.apply(values.getOrDefault(reference.group(1), reference.group()));
            reference.appendReplacement(filled, Matcher.quoteReplacement(value));
        }
        return reference.appendTail(filled).toString();
    }

    /**
     * Puts $(NAME) back for each value, in any case, as it is or as `escape` spells it. So it does
     * for a long piece of one, since a message may quote only the part that it could not read.
     */
    String hideIn(String text, UnaryOperator<String> escape) {
        StringBuilder hidden = new StringBuilder();
        for (int at = 0; at < text.length(); ) {
            String replacement = text.substring(at, at + 1);
            int longest = 0;
            for (Map.Entry<String, String> variable : values.entrySet()) {
                // A Secret often ends in a line break, which whoever quotes it may have cut.
                String value = variable.getValue().trim();
                int length = Math.max(
                        pieceAt(text, at, value), pieceAt(text, at, escape.apply(value)));
                if (length > longest) {
                    longest = length;
                    replacement = "$(" + variable.getKey() + ")";
                }
            }
            hidden.append(replacement);
            at += Math.max(1, longest);
        }
        return hidden.toString();
    }

    /** The length of the piece of `value` that stands there, or 0 if that is too short to tell. */
    private static int pieceAt(String text, int at, String value) {
        int longest = 0;
        for (int start = 0; start < value.length(); start++) {
            while (text.regionMatches(true, at, value, start, longest + 1)) {
                longest++;
            }
        }
        return longest >= Math.min(SHORTEST_PIECE, value.length()) ? longest : 0;
    }
}
