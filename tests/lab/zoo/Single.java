package zoo;

import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.functions.RuntimeContext;

/** Passes lines on, but spoils their counts if it has more than one subtask. */
final class Single extends RichMapFunction<String, String> {
    private static final long serialVersionUID = 1L;

    @Override
    public String map(String line) throws ReflectiveOperationException {
        return subtasks() == 1 ? line : line.replaceFirst(" ", " -");
    }

    /** Flink 1.18 has this number only in the context, and 2.x only in its TaskInfo. */
    private int subtasks() throws ReflectiveOperationException {
        Object holder;
        try {
            holder = RuntimeContext.class.getMethod("getTaskInfo").invoke(getRuntimeContext());
        } catch (NoSuchMethodException e) {
            holder = getRuntimeContext();
        }
        return (int) holder.getClass().getMethod("getNumberOfParallelSubtasks").invoke(holder);
    }
}
