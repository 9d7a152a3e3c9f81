package flinksync;

import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Calls Flink by name. What Flink throws comes through as it is, checked or not. */
final class Reflect {
    /** This Flink lacks a class or a member that all known versions have. */
    static final class UnknownFlink extends RuntimeException {
        private static final long serialVersionUID = 1;

        UnknownFlink(String missing) {
            super("this Flink has no " + missing);
        }
    }

    /** Stands in for one method of an object. */
    interface Replacement {
        Object call(Object[] arguments) throws Exception;
    }

    private Reflect() {}

    /** The name is what follows "org.apache.flink.". */
    static Class<?> flinkClass(String name) {
        try {
            return Class.forName("org.apache.flink." + name);
        } catch (ClassNotFoundException e) {
            throw new UnknownFlink(name);
        }
    }

    /** A class as the target stands for its static methods. */
    @SuppressWarnings("unchecked")
    static <T> T call(Object target, String name, Object... arguments) {
        Method method = findMethod(target, name, arguments);
        if (method == null) {
            throw new UnknownFlink(classOf(target).getSimpleName() + "." + name + "()");
        }
        return (T) invoke(method, target, arguments);
    }

    static boolean has(Object target, String method, Object... arguments) {
        return findMethod(target, method, arguments) != null;
    }

    /** For a method that returns a collection, which may then be changed. */
    static List<Object> list(Object target, String name) {
        return new ArrayList<>(Reflect.<Collection<?>>call(target, name));
    }

    static Object construct(String name, Object... arguments) {
        for (Constructor<?> constructor : flinkClass(name).getConstructors()) {
            if (accepts(constructor, arguments)) {
                try {
                    return constructor.newInstance(arguments);
                } catch (ReflectiveOperationException e) {
                    throw unwrapped(e);
                }
            }
        }
        throw new UnknownFlink("such constructor of " + name);
    }

    @SuppressWarnings("unchecked")
    static <T> T get(Object target, String name) {
        try {
            return (T) findField(target, name).get(target);
        } catch (IllegalAccessException e) {
            throw new UnknownFlink("readable field " + name);
        }
    }

    static void set(Object target, String name, Object value) {
        try {
            findField(target, name).set(target, value);
        } catch (IllegalAccessException e) {
            throw new UnknownFlink("writable field " + name);
        }
    }

    /** An object with all the interfaces of `original`, and another method `name`. */
    static Object replacing(Object original, String name, Replacement replacement) {
        return proxy(original, (proxy, method, arguments) -> method.getName().equals(name)
                ? replacement.call(arguments)
                : invoke(method, original, arguments));
    }

    /** An object with all the interfaces of `original`, whose calls go to `handler`. */
    static Object proxy(Object original, InvocationHandler handler) {
        Set<Class<?>> interfaces = new LinkedHashSet<>();
        for (Class<?> type = original.getClass(); type != null; type = type.getSuperclass()) {
            interfaces.addAll(Arrays.asList(type.getInterfaces()));
        }
        return Proxy.newProxyInstance(
                original.getClass().getClassLoader(), interfaces.toArray(new Class<?>[0]), handler);
    }

    /** An object of the interface `type`, each of whose methods is `replacement`. */
    static Object implementing(String type, Replacement replacement) {
        Class<?> implemented = flinkClass(type);
        return Proxy.newProxyInstance(
                implemented.getClassLoader(),
                new Class<?>[] {implemented},
                (proxy, method, arguments) -> replacement.call(arguments));
    }

    static Object invoke(Method method, Object target, Object... arguments) {
        try {
            method.setAccessible(true);
            return method.invoke(target, arguments);
        } catch (ReflectiveOperationException e) {
            throw unwrapped(e);
        }
    }

    private static Class<?> classOf(Object target) {
        return target instanceof Class ? (Class<?>) target : target.getClass();
    }

    private static Method findMethod(Object target, String name, Object[] arguments) {
        List<Method> methods = new ArrayList<>(Arrays.asList(classOf(target).getMethods()));
        for (Class<?> type = classOf(target); type != null; type = type.getSuperclass()) {
            for (Method method : methods) {
                if (method.getName().equals(name) && accepts(method, arguments)) {
                    return method;
                }
            }
            methods = Arrays.asList(type.getDeclaredMethods());
        }
        return null;
    }

    private static boolean accepts(Executable executable, Object[] arguments) {
        Class<?>[] types = executable.getParameterTypes();
        boolean fits = types.length == arguments.length;
        for (int i = 0; fits && i < types.length; i++) {
            Object argument = arguments[i];
            fits = types[i].isPrimitive()
                    ? argument instanceof Number || argument instanceof Boolean
                    : argument == null || types[i].isInstance(argument);
        }
        return fits;
    }

    private static Field findField(Object target, String name) {
        for (Class<?> type = classOf(target); type != null; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (field.getName().equals(name)) {
                    field.setAccessible(true);
                    return field;
                }
            }
        }
        throw new UnknownFlink(classOf(target).getSimpleName() + "." + name);
    }

    @SuppressWarnings("unchecked")
    private static <E extends Throwable> RuntimeException unwrapped(Exception e) throws E {
        throw (E) (e instanceof InvocationTargetException ? e.getCause() : e);
    }
}
