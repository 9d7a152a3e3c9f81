package flinksync;

import static flinksync.Reflect.call;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Map;

/**
 * Takes an opening from the agent as soon as that has written it to the gate, since the kubelet
 * needs up to a second for the mount. The agent proves itself with a token whose digest the gate
 * holds. Whatever goes wrong here costs only that second.
 */
final class Doorbell {
    /** GATE_PORT in render/manifests/manifests.h. */
    static final int PORT = Integer.getInteger("flinksync.port", 6127);
    private static final String PATH = "/gate/";
    private static final String MAPPER =
            "shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper";
    private static final byte[] REPLY = "{}".getBytes(StandardCharsets.UTF_8);

    private static HttpServer server;
    private static Object json;

    private Doorbell() {}

    static void listen() {
        if (server != null) {
            return;
        }
        try {
            json = Reflect.construct(MAPPER);
            server = HttpServer.create(new InetSocketAddress(PORT), 0);
            server.createContext(PATH, Doorbell::answer);
            server.start();
            loadClasses();
        } catch (IOException | Reflect.UnknownFlink | LinkageError e) {
            System.out.println("flinksync: the gate is read only from its mount: " + e);
        }
    }

    /** In the background, since stopping waits for the reply. */
    static void close() {
        if (server != null) {
            new Thread(() -> server.stop(1)).start();
        }
    }

    /** Otherwise the first request would do that, while the job stands still. */
    private static void loadClasses() throws IOException {
        call(json, "readValue", "{\"key\": \"value\"}", Map.class);
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), PORT)) {
            String request = "POST " + PATH + " HTTP/1.0\r\nContent-Length: 0\r\n\r\n";
            socket.getOutputStream().write(request.getBytes(StandardCharsets.UTF_8));
        }
    }

    /** The token is in the path, so that nothing of a stranger's body is read. */
    private static void answer(HttpExchange exchange) throws IOException {
        String token = exchange.getRequestURI().getPath().substring(PATH.length());
        boolean isAgent = digestOf(token).equals(Gate.read().get("tokenDigest"));
        if (isAgent) {
            Gate.deliver(call(json, "readValue", exchange.getRequestBody(), Map.class));
        }
        exchange.sendResponseHeaders(isAgent ? 200 : 403, REPLY.length);
        try (OutputStream body = exchange.getResponseBody()) {
            body.write(REPLY);
        }
    }

    private static String digestOf(String token) throws IOException {
        try {
            MessageDigest sha256 = MessageDigest.getInstance("SHA-256");
            byte[] digest = sha256.digest(token.getBytes(StandardCharsets.UTF_8));
            return String.format("%064x", new BigInteger(1, digest));
        } catch (NoSuchAlgorithmException e) {
            throw new IOException(e);
        }
    }
}
