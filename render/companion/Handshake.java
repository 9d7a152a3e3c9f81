package flinksync;

import static flinksync.Reflect.call;
import static flinksync.Reflect.flinkClass;

import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.BindException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.Map;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLServerSocket;

/**
 * While a release waits at its gate, lets the agent try its TLS against the very stores and
 * settings that Flink will have. It is not on the REST port, which probes would take for Flink.
 * Arguments: --configDir FOLDER.
 */
public final class Handshake {
    private static final String TLS = "runtime.net.SSLUtils";
    private static final int POLL_MILLIS = 100;
    private static final int TIMEOUT_MILLIS = 10_000;
    private static final String REPLY = "HTTP/1.1 200 OK\r\nConnection: close\r\n"
            + "Content-Length: 2\r\n\r\n{}";

    private Handshake() {}

    public static void main(String[] arguments) throws IOException {
        SSLServerSocket server;
        try {
            Object configuration = call(flinkClass("configuration.GlobalConfiguration"),
                    "loadConfiguration", arguments[1]);
            server = listen(configuration, null, Doorbell.PORT);
            server.setSoTimeout(POLL_MILLIS);
        } catch (Reflect.UnknownFlink | BindException e) {
            System.out.println("flinksync: the agent cannot try its TLS: " + e.getMessage());
            return;
        } catch (Exception e) {
            // gate.sh ends the container with this.
            String why = "Flink cannot set up TLS on its REST port: " + e.getMessage();
            Files.write(Gate.MARKERS.resolve("no-tls"), why.getBytes(StandardCharsets.UTF_8));
            return;
        }
        while (isUndecided(Gate.read())) {
            try {
                answerInBackground(server.accept());
            } catch (SocketTimeoutException e) {
                continue;
            }
        }
    }

    private static boolean isUndecided(Map<String, String> gate) {
        return gate.getOrDefault("state", "waiting").equals("waiting")
                && gate.getOrDefault("warm", "").isEmpty();
    }

    /**
     * A submitter has its session cluster's stores, and these must then serve a client too. It
     * finds that out with itself, since the cluster that will have them may not be up yet.
     */
    static void tryAsClient(Object configuration) throws IOException {
        if (!Reflect.<Boolean>call(options(), "isRestSSLEnabled", configuration)) {
            return;
        }
        InetAddress here = InetAddress.getLoopbackAddress();
        try (SSLServerSocket server = listen(configuration, here, 0);
                Socket client = context(configuration, true).getSocketFactory()
                        .createSocket(here, server.getLocalPort())) {
            answerInBackground(server.accept());
            client.getOutputStream().write('\n');
            if (client.getInputStream().read() < 0) {
                throw new EOFException("the connection was cut");
            }
        } catch (IOException e) {
            throw new IOException("the session cluster's certificate does not let a submitter in;"
                    + " it needs the usage \"client auth\", and an authority that the cluster"
                    + " trusts (" + e.getMessage() + ")");
        }
    }

    private static Class<?> options() {
        return flinkClass("configuration.SecurityOptions");
    }

    private static SSLContext context(Object configuration, boolean isClient) {
        // What is accepted does not depend on the provider, and only Java's own gives a context.
        Object copy = call(configuration, "clone");
        call(copy, "setString", "security.ssl.provider", "JDK");
        return call(flinkClass(TLS), "createRestSSLContext", copy, isClient);
    }

    /** Without an address, on all of them. */
    private static SSLServerSocket listen(Object configuration, InetAddress address, int port)
            throws IOException {
        Class<?> tls = flinkClass(TLS);
        SSLServerSocket server = (SSLServerSocket) context(configuration, false)
                .getServerSocketFactory().createServerSocket(port, 0, address);
        server.setEnabledProtocols(call(tls, "getEnabledProtocols", configuration));
        String[] ciphers = call(tls, "getEnabledCipherSuites", configuration);
        // Flink leaves out those that Java does not know, too.
        server.setEnabledCipherSuites(Arrays.stream(ciphers)
                .filter(Arrays.asList(server.getSupportedCipherSuites())::contains)
                .toArray(String[]::new));
        server.setNeedClientAuth(call(options(), "isRestSSLAuthenticationEnabled", configuration));
        return server;
    }

    private static void answerInBackground(Socket client) {
        Thread thread = new Thread(() -> answer(client));
        thread.setDaemon(true);
        thread.start();
    }

    private static void answer(Socket client) {
        try (Socket socket = client) {
            socket.setSoTimeout(TIMEOUT_MILLIS);
            BufferedReader request = new BufferedReader(
                    new InputStreamReader(socket.getInputStream(), StandardCharsets.ISO_8859_1));
            for (String line = request.readLine(); line != null && !line.isEmpty();) {
                line = request.readLine();
            }
            socket.getOutputStream().write(REPLY.getBytes(StandardCharsets.ISO_8859_1));
        } catch (IOException e) {
            System.out.println("flinksync: a client's TLS has failed: " + e.getMessage());
        }
    }
}
