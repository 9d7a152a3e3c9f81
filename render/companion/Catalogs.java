package flinksync;

import static flinksync.Reflect.call;
import static flinksync.Reflect.flinkClass;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * Stands between a script and the catalogs that outlive it. The script runs again at each start,
 * failover of the JobManager and rollback, so it may only create what is missing there. In
 * preflight it only seems to: what it creates is kept in memory.
 */
final class Catalogs {
    private static final String IN_MEMORY = "table.catalog.GenericInMemoryCatalog";

    /** Why a failure from now on may be preflight's own fault, or null. */
    String doubt;

    private final Map<String, Object> byName;
    private final boolean isTrial;

    Catalogs(Object tables, boolean isTrial) {
        byName = Reflect.get(call(tables, "getCatalogManager"), "catalogs");
        this.isTrial = isTrial;
    }

    void guardNewOnes() {
        byName.replaceAll((name, catalog) ->
                catalog.getClass() == flinkClass(IN_MEMORY) || isGuarded(catalog)
                        ? catalog
                        : Reflect.proxy(catalog, new Guard(name, catalog)));
    }

    private static boolean isGuarded(Object catalog) {
        return Proxy.isProxyClass(catalog.getClass())
                && Proxy.getInvocationHandler(catalog) instanceof Guard;
    }

    private final class Guard implements InvocationHandler {
        private final String name;
        private final Object real;
        private final Object memory;
        /** The names of databases, and the paths of other objects, that are only in `memory`. */
        private final Set<Object> madeUp = new HashSet<>();

        Guard(String name, Object real) {
            this.name = name;
            this.real = real;
            memory = Reflect.construct(IN_MEMORY, name, "flinksync-unused");
        }

        @Override
        public Object invoke(Object proxy, Method method, Object[] arguments) {
            Object subject = arguments == null ? null : arguments[0];
            if (method.getName().matches("(create|drop|alter|rename)[A-Z].*")) {
                checkRepeatable(method, arguments);
                if (isTrial) {
                    pretend(method, arguments);
                    return null;
                }
            }
            return Reflect.invoke(method, isMadeUp(subject) ? memory : real, arguments);
        }

        private void checkRepeatable(Method method, Object[] arguments) {
            if (!method.getName().matches("create(Database|Table|Function|Model)")
                    || !Boolean.TRUE.equals(arguments[arguments.length - 1])) {
                throw new Script.BadSql("this would change the catalog " + name + " at every start"
                        + " of the job, and at a rollback too; write CREATE TEMPORARY or CREATE ..."
                        + " IF NOT EXISTS, and make other changes to the catalog outside the job");
            }
        }

        private boolean isMadeUp(Object subject) {
            return madeUp.contains(subject)
                    || (flinkClass("table.catalog.ObjectPath").isInstance(subject)
                            && madeUp.contains(call(subject, "getDatabaseName")));
        }

        private void pretend(Method create, Object[] arguments) {
            Object subject = arguments[0];
            String kind = create.getName().substring("create".length());
            String exists = Character.toLowerCase(kind.charAt(0)) + kind.substring(1) + "Exists";
            if (Reflect.<Boolean>call(isMadeUp(subject) ? memory : real, exists, subject)) {
                return;
            }
            if (!(subject instanceof String)) {
                call(memory, "createDatabase", call(subject, "getDatabaseName"),
                        Reflect.construct("table.catalog.CatalogDatabaseImpl", new HashMap<>(), ""),
                        true);
            }
            Reflect.invoke(create, memory, arguments);
            madeUp.add(subject);
            Object made = arguments[1];
            // A catalog that stores its own tables must have made one before it can be planned.
            if (flinkClass("table.catalog.CatalogTable").isInstance(made)
                    && !Reflect.<Map<?, ?>>call(made, "getOptions").containsKey("connector")) {
                doubt = "the table " + subject + " is not in the catalog " + name
                        + " yet, and preflight creates nothing there";
            }
        }
    }
}
