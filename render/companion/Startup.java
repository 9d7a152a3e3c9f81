package flinksync;

import static flinksync.Reflect.call;
import static flinksync.Reflect.flinkClass;

import java.util.concurrent.Callable;

/** What a JobManager does before it runs main(), in a JVM that is none. */
final class Startup {
    static final String ENTRY_POINT = "container.entrypoint.StandaloneApplicationClusterEntryPoint";

    final Object commandLine;
    final Object configuration;

    /** The words are those of Flink's standalone-job. */
    Startup(String[] words) {
        commandLine = call(flinkClass("runtime.entrypoint.ClusterEntrypointUtils"),
                "parseParametersOrExit", words, Reflect.construct("container.entrypoint."
                        + "StandaloneApplicationClusterConfigurationParserFactory"),
                flinkClass(ENTRY_POINT));
        configuration =
                call(flinkClass(ENTRY_POINT), "loadConfigurationFromClusterConfig", commandLine);
    }

    /** With Flink's plugins, file systems and security context. */
    void run(Callable<Object> work) {
        Object plugins = call(flinkClass("core.plugin.PluginUtils"),
                "createPluginManagerFromRootFolder", configuration);
        call(flinkClass("core.fs.FileSystem"), "initialize", configuration, plugins);
        Class<?> security = flinkClass("runtime.security.SecurityUtils");
        call(security, "install",
                Reflect.construct("runtime.security.SecurityConfiguration", configuration));
        call(call(security, "getInstalledContext"), "runSecured", work);
    }

    /** Runs a PackagedProgram's main(). `execute` stands for the method of Flink's executors. */
    void execute(Object program, Reflect.Replacement execute) {
        call(flinkClass("client.deployment.application.ApplicationClusterEntryPoint"),
                "configureExecution", configuration, program);
        Object executor = Reflect.implementing("core.execution.PipelineExecutor", execute);
        Object factory =
                Reflect.implementing("core.execution.PipelineExecutorFactory", all -> executor);
        Object executors = Reflect.implementing(
                "core.execution.PipelineExecutorServiceLoader", all -> factory);
        call(flinkClass("client.ClientUtils"), "executeProgram", executors, configuration, program,
                true, true);
    }
}
