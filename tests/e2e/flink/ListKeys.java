import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Collections;
import java.util.TreeSet;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.FallbackKey;

/** Prints "key type [former keys...]" for each option in a flink-dist jar on the class path. */
public class ListKeys {
    static final String HOLDERS =
            "org/apache/flink/.*(Options|Options\\$\\w+|Configuration|Config|Backend|Factory)";

    public static void main(String[] args) throws Exception {
        TreeSet<String> lines = new TreeSet<>();
        try (JarFile jar = new JarFile(args[0])) {
            for (JarEntry entry : Collections.list(jar.entries())) {
                String name = entry.getName();
                if (name.matches(HOLDERS + "\\.class") && !name.contains("shaded")) {
                    addOptions(name.replace(".class", "").replace('/', '.'), lines);
                }
            }
        }
        lines.forEach(System.out::println);
    }

    static void addOptions(String className, TreeSet<String> lines) throws Exception {
        try {
            Class<?> holder = Class.forName(className, false, ListKeys.class.getClassLoader());
            for (Field field : holder.getDeclaredFields()) {
                if (Modifier.isStatic(field.getModifiers())
                        && field.getType() == ConfigOption.class) {
                    field.setAccessible(true);
                    lines.add(describe((ConfigOption<?>) field.get(null)));
                }
            }
        } catch (LinkageError missingDependency) {
            System.err.println("skipped " + className);
        }
    }

    static Object call(ConfigOption<?> option, String name) throws Exception {
        Method method = ConfigOption.class.getDeclaredMethod(name);
        method.setAccessible(true);
        return method.invoke(option);
    }

    static String describe(ConfigOption<?> option) throws Exception {
        Class<?> type = (Class<?>) call(option, "getClazz");
        String typeName = type.isEnum() ? "Enum" : type.getSimpleName();
        StringBuilder line = new StringBuilder(option.key() + " ");
        line.append((Boolean) call(option, "isList") ? "List" : typeName);
        for (FallbackKey former : option.fallbackKeys()) {
            line.append(former.isDeprecated() ? " " : " ~").append(former.getKey());
        }
        return line.toString();
    }
}
