package flinksync;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A job's SQL, as the agent has split it. The index that render/manifests/files.c writes starts
 * with NAME:LINE of the script's beginning. Each further line is a kind and a range of bytes: an
 * "insert", another "statement", or an "option" of the one before, which may hold a variable.
 */
final class Script {
    private static final Pattern PLACE = Pattern.compile("line (\\d{1,9}), column \\d");
    private static final Pattern ABOUT_A_VALUE =
            Pattern.compile("^(Invalid|Could not parse) value ");

    /** What is wrong with the SQL. It has no cause, whose words might give a secret away. */
    static final class BadSql extends RuntimeException {
        private static final long serialVersionUID = 1;

        BadSql(String message) {
            super(message);
        }

        @Override
        public String toString() {
            return getMessage();
        }
    }

    final class Statement {
        final boolean isInsert;
        final int line;

        private final int start;
        private final int end;
        private final List<int[]> options = new ArrayList<>();

        private Statement(boolean isInsert, int start, int end) {
            this.isInsert = isInsert;
            this.start = start;
            this.end = end;
            line = lineAt(start);
        }

        /** With its secrets, and behind as many blanks as make Flink count the file's lines. */
        String text() {
            String before = slice(0, start);
            StringBuilder text = new StringBuilder();
            for (int i = 1; i < line; i++) {
                text.append('\n');
            }
            text.append(before.substring(before.lastIndexOf('\n') + 1).replaceAll("[^\t]", " "));
            int done = start;
            for (int[] option : options) {
                text.append(slice(done, option[0]));
                text.append(variables.fillIn(slice(option[0], option[1]), Script::escape));
                done = option[1];
            }
            return text.append(slice(done, end)).toString();
        }

        /** At the line that Flink names, if that is one of this statement's. */
        BadSql failure(Throwable thrown) {
            int found = line;
            for (Throwable each = thrown; each != null; each = each.getCause()) {
                Matcher place = PLACE.matcher(String.valueOf(each.getMessage()));
                int named = place.find() ? Integer.parseInt(place.group(1)) : 0;
                found = named >= line && named <= lineAt(end) ? named : found;
            }
            return new BadSql(name + ":" + found + ": " + describe(thrown));
        }
    }

    final List<Statement> statements = new ArrayList<>();

    private final byte[] bytes;
    private final Variables variables;
    private final String name;
    private final int firstLine;

    Script(String file, String indexFile, Variables variables) throws IOException {
        this.variables = variables;
        bytes = Files.readAllBytes(Paths.get(file));
        List<String> index = Files.readAllLines(Paths.get(indexFile), StandardCharsets.UTF_8);
        String origin = index.get(0);
        name = origin.substring(0, origin.lastIndexOf(':'));
        firstLine = Integer.parseInt(origin.substring(name.length() + 1));
        for (String line : index.subList(1, index.size())) {
            String[] words = line.split(" ");
            int[] range = {Integer.parseInt(words[1]), Integer.parseInt(words[2])};
            if (words[0].equals("option")) {
                statements.get(statements.size() - 1).options.add(range);
            } else {
                statements.add(new Statement(words[0].equals("insert"), range[0], range[1]));
            }
        }
    }

    /** For what no single statement is to blame for. */
    BadSql failure(Throwable thrown) {
        return new BadSql(name + ": " + describe(thrown));
    }

    /** The innermost cause says it best, but seldom of which option or table. */
    private String describe(Throwable thrown) {
        String text = thrown.toString();
        String subject = "";
        for (Throwable each = thrown; each != null; each = each.getCause()) {
            String message = each.getMessage();
            boolean isFlinks = each instanceof BadSql
                    || each.getClass().getName().matches("org\\.apache\\.(flink|calcite)\\..*");
            text = isFlinks && message != null ? message : each.toString();
            if (each.getCause() != null && ABOUT_A_VALUE.matcher(String.valueOf(message)).find()) {
                subject = message + " ";
            }
        }
        // What follows these is a list that runs to pages.
        return variables.hideIn(subject + text, Script::escape)
                .split("\\s*(Was expecting one of|Supported options):")[0];
    }

    private static String escape(String value) {
        return value.replace("'", "''");
    }

    private String slice(int start, int end) {
        return new String(bytes, start, end - start, StandardCharsets.UTF_8);
    }

    private int lineAt(int offset) {
        int line = firstLine;
        for (int i = 0; i < offset; i++) {
            line += bytes[i] == '\n' ? 1 : 0;
        }
        return line;
    }
}
