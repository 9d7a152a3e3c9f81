package s3;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.parsers.ParserConfigurationException;
import org.w3c.dom.Element;
import org.w3c.dom.NodeList;
import org.xml.sax.SAXException;

/** The S3 calls that the file system needs, path-style and signed with Signature Version 4. */
final class Bucket {
    private static final int TIMEOUT_MILLIS = 60_000;
    private static final String PAYLOAD = "UNSIGNED-PAYLOAD";
    private static final String SIGNED_HEADERS = "host;x-amz-content-sha256;x-amz-date";
    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmss'Z'").withZone(ZoneOffset.UTC);

    private final URI endpoint;
    private final String name;
    private final String accessKey;
    private final String secretKey;

    /** An object; or, if the key ends in a slash, what several keys start with. */
    record Entry(String key, long size, long modifiedMillis) { }

    Bucket(URI endpoint, String name, String accessKey, String secretKey) {
        this.endpoint = endpoint;
        this.name = name;
        this.accessKey = accessKey;
        this.secretKey = secretKey;
    }

    String name() {
        return name;
    }

    /** Unless it is deep, the list sums up all keys with a further slash in one entry. */
    List<Entry> list(String prefix, boolean deep) throws IOException {
        Map<String, String> query = new TreeMap<>(Map.of("list-type", "2", "prefix", prefix));
        if (!deep) {
            query.put("delimiter", "/");
        }
        List<Entry> entries = new ArrayList<>();
        while (true) {
            Element page = parse(answer(request("GET", "", query), prefix));
            for (Element object : elements(page, "Contents")) {
                entries.add(new Entry(text(object, "Key"), Long.parseLong(text(object, "Size")),
                        Instant.parse(text(object, "LastModified")).toEpochMilli()));
            }
            for (Element folder : elements(page, "CommonPrefixes")) {
                entries.add(new Entry(text(folder, "Prefix"), 0, 0));
            }
            if (!text(page, "IsTruncated").equals("true")) {
                return entries;
            }
            query.put("continuation-token", text(page, "NextContinuationToken"));
        }
    }

    /** The offset must lie within the object. */
    InputStream get(String key, long offset) throws IOException {
        HttpURLConnection request = request("GET", key, Map.of());
        request.setRequestProperty("Range", "bytes=" + offset + "-");
        return answer(request, key);
    }

    void put(String key, Path content) throws IOException {
        HttpURLConnection request = request("PUT", key, Map.of());
        request.setRequestProperty("Content-Type", "application/octet-stream");
        request.setFixedLengthStreamingMode(Files.size(content));
        request.setDoOutput(true);
        try (OutputStream body = request.getOutputStream()) {
            Files.copy(content, body);
        }
        answer(request, key).close();
    }

    void delete(String key) throws IOException {
        answer(request("DELETE", key, Map.of()), key).close();
    }

    private HttpURLConnection request(String method, String key, Map<String, String> parameters)
            throws IOException {
        String path = "/" + name + "/" + encode(key).replace("%2F", "/");
        String query = new TreeMap<>(parameters).entrySet().stream()
                .map(each -> each.getKey() + "=" + encode(each.getValue()))
                .collect(Collectors.joining("&"));
        String time = TIME.format(Instant.now());
        String canonical = String.join("\n", method, path, query,
                "host:" + endpoint.getAuthority(), "x-amz-content-sha256:" + PAYLOAD,
                "x-amz-date:" + time, "", SIGNED_HEADERS, PAYLOAD);

        URI uri = endpoint.resolve(query.isEmpty() ? path : path + "?" + query);
        HttpURLConnection request = (HttpURLConnection) uri.toURL().openConnection(Proxy.NO_PROXY);
        request.setConnectTimeout(TIMEOUT_MILLIS);
        request.setReadTimeout(TIMEOUT_MILLIS);
        request.setRequestMethod(method);
        request.setRequestProperty("x-amz-date", time);
        request.setRequestProperty("x-amz-content-sha256", PAYLOAD);
        request.setRequestProperty("Authorization", authorization(canonical, time));
        return request;
    }

    private String authorization(String canonicalRequest, String time) throws IOException {
        String scope = time.substring(0, time.indexOf('T')) + "/us-east-1/s3/aws4_request";
        try {
            byte[] key = ("AWS4" + secretKey).getBytes(UTF_8);
            for (String part : scope.split("/")) {
                key = hmac(key, part);
            }
            byte[] digest =
                    MessageDigest.getInstance("SHA-256").digest(canonicalRequest.getBytes(UTF_8));
            byte[] signature = hmac(key, String.join("\n", "AWS4-HMAC-SHA256", time, scope,
                    HexFormat.of().formatHex(digest)));
            return "AWS4-HMAC-SHA256 Credential=" + accessKey + "/" + scope + ", SignedHeaders="
                    + SIGNED_HEADERS + ", Signature=" + HexFormat.of().formatHex(signature);
        } catch (GeneralSecurityException e) {
            throw new IOException("cannot sign a request", e);
        }
    }

    /** The body of a good answer. Any other is thrown, in the server's own words. */
    private InputStream answer(HttpURLConnection request, String key) throws IOException {
        int status = request.getResponseCode();
        if (status < HttpURLConnection.HTTP_MULT_CHOICE) {
            return request.getInputStream();
        }
        String code = request.getResponseMessage();
        String message = code;
        InputStream body = request.getErrorStream();
        if (body != null && "application/xml".equals(request.getContentType())) {
            Element error = parse(body);
            code = text(error, "Code");
            message = text(error, "Message");
        }
        String text = "%s (Status Code: %d; Error Code: %s; Path: s3://%s/%s)"
                .formatted(message, status, code, name, key);
        throw code.equals("NoSuchKey") ? new FileNotFoundException(text) : new IOException(text);
    }

    private static byte[] hmac(byte[] key, String text) throws GeneralSecurityException {
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(key, "HmacSHA256"));
        return mac.doFinal(text.getBytes(UTF_8));
    }

    private static String encode(String text) {
        return URLEncoder.encode(text, UTF_8)
                .replace("+", "%20").replace("*", "%2A").replace("%7E", "~");
    }

    private static Element parse(InputStream body) throws IOException {
        try (body) {
            return DocumentBuilderFactory.newDefaultInstance().newDocumentBuilder().parse(body)
                    .getDocumentElement();
        } catch (ParserConfigurationException | SAXException e) {
            throw new IOException("the server's answer is not XML", e);
        }
    }

    private static List<Element> elements(Element parent, String tag) {
        NodeList nodes = parent.getElementsByTagName(tag);
        List<Element> elements = new ArrayList<>();
        for (int i = 0; i < nodes.getLength(); i++) {
            elements.add((Element) nodes.item(i));
        }
        return elements;
    }

    private static String text(Element parent, String tag) {
        List<Element> found = elements(parent, tag);
        return found.isEmpty() ? "" : found.get(0).getTextContent();
    }
}
