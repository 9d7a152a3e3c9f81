import java.util.Collection;
import java.util.List;
import java.util.Set;

import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.lookup.LookupFunctionProvider;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.functions.LookupFunction;
import org.apache.flink.table.functions.ScalarFunction;

/** The connector "lookup", whose three INT columns all hold the key; and two functions. */
public final class Lookup implements DynamicTableSourceFactory, LookupTableSource {
    public static final class Rows extends LookupFunction {
        @Override
        public Collection<RowData> lookup(RowData key) {
            return List.of(GenericRowData.of(key.getInt(0), key.getInt(0), key.getInt(0)));
        }
    }

    public static final class Half extends ScalarFunction {
        public Integer eval(Integer number) {
            return number / 2;
        }
    }

    public static final class Third extends ScalarFunction {
        public Integer eval(Integer number) {
            return number / 3;
        }
    }

    @Override
    public String factoryIdentifier() {
        return "lookup";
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
    public DynamicTableSource createDynamicTableSource(DynamicTableSourceFactory.Context context) {
        return this;
    }

    @Override
    public LookupRuntimeProvider getLookupRuntimeProvider(LookupContext context) {
        return LookupFunctionProvider.of(new Rows());
    }

    @Override
    public DynamicTableSource copy() {
        return this;
    }

    @Override
    public String asSummaryString() {
        return "lookup";
    }
}
