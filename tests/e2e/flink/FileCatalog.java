import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Set;

import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogDatabase;
import org.apache.flink.table.catalog.GenericInMemoryCatalog;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.exceptions.DatabaseAlreadyExistException;
import org.apache.flink.table.catalog.exceptions.DatabaseNotExistException;
import org.apache.flink.table.catalog.exceptions.TableAlreadyExistException;
import org.apache.flink.table.factories.CatalogFactory;

/** A catalog of the type "file", which notes its password and all that it creates in its "file". */
public final class FileCatalog implements CatalogFactory {
    @Override
    public String factoryIdentifier() {
        return "file";
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }

    @Override
    public Catalog createCatalog(Context context) {
        String file = context.getOptions().get("file");
        note(file + ".password", context.getOptions().getOrDefault("password", ""));
        return new GenericInMemoryCatalog(context.getName()) {
            /** Flink 1.x would otherwise take a table without a connector for one of its own. */
            public boolean supportsManagedTable() {
                return false;
            }

            @Override
            public void createDatabase(String name, CatalogDatabase database, boolean mayExist)
                    throws DatabaseAlreadyExistException {
                note(file, name + "\n");
                super.createDatabase(name, database, mayExist);
            }

            @Override
            public void createTable(ObjectPath path, CatalogBaseTable table, boolean mayExist)
                    throws TableAlreadyExistException, DatabaseNotExistException {
                note(file, path + "\n");
                super.createTable(path, table, mayExist);
            }
        };
    }

    private static void note(String file, String text) {
        try {
            Files.writeString(
                    Path.of(file), text, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
