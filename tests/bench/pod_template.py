"""A platform team's pod template: 20 KB as compact JSON, with the cluster's name here and there."""

from typing import Any

Object = dict[str, Any]

SERVICES = ["orders", "billing", "catalog", "search", "fraud", "profile", "stock", "shipping"]
SETTINGS = {
    "URL": "https://{service}.platform.example.com/api/v2",
    "TIMEOUT_MS": "2500",
    "RETRIES": "4",
    "POOL_SIZE": "16",
    "TOPIC": "events.{service}.v3",
    "SCHEMA": "com.example.{service}.Event",
    "BATCH_BYTES": "1048576",
    "CIRCUIT_BREAKER": "failures=5,window=30s",
    "TRUST_STORE": "/etc/certificates/{service}/truststore.p12",
    "REGION": "eu-central-1",
    "COMPRESSION": "zstd",
    "CLIENT_ID": "flink-{service}-client",
    "FALLBACK_URL": "https://{service}.standby.platform.example.com/api/v2",
    "CACHE_TTL": "15m",
}
SIDECARS = ["log-shipper", "metrics-relay", "mesh-proxy", "token-refresher"]


def environment(services: list[str]) -> list[Object]:
    entries: list[Object] = [
        {"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        {"name": "OTEL_SERVICE_NAME", "value": "${{ cluster.namespace }}.${{ cluster.name }}"},
    ]
    for service in services:
        entries += [
            {"name": f"{service.upper()}_{key}", "value": value.format(service=service)}
            for key, value in SETTINGS.items()
        ]
        reference = {"secretKeyRef": {"name": f"{service}-client", "key": "password"}}
        entries.append({"name": f"{service.upper()}_PASSWORD", "valueFrom": reference})
    return entries


def mounts(services: list[str]) -> list[Object]:
    return [
        {"name": f"{each}-certificates", "mountPath": f"/etc/certificates/{each}", "readOnly": True}
        for each in services
    ] + [{"name": "logs", "mountPath": "/var/log/flink"}]


def sidecar(index: int, version: int) -> Object:
    name, services = SIDECARS[index], SERVICES[2 * index : 2 * index + 2]
    probe = {"httpGet": {"path": "/healthz", "port": 9100 + index}, "periodSeconds": 10}
    return {
        "name": name,
        "image": f"registry.example.com/platform/{name}:1.{version}.0",
        "args": [f"--listen=:{9100 + index}", "--tag=${{ cluster.name }}", "--log-format=json"],
        "env": environment(services),
        "ports": [{"name": name, "containerPort": 9100 + index}],
        "resources": {"requests": {"cpu": "20m", "memory": "64Mi"}, "limits": {"memory": "64Mi"}},
        "livenessProbe": probe,
        "readinessProbe": probe,
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": mounts(services),
    }


def pod_template(version: int = 0) -> Object:
    """`version` is that of the sidecars' images."""
    main = {
        "name": "flink-main-container",
        "env": environment(SERVICES),
        "volumeMounts": mounts(SERVICES),
    }
    volumes = [
        {"name": f"{each}-certificates", "secret": {"secretName": f"{each}-tls"}}
        for each in SERVICES
    ]
    claim = "${{ cluster.name }}-data"
    data = {"name": claim, "persistentVolumeClaim": {"claimName": claim}}
    return {
        "metadata": {
            "labels": {"example.com/job": "${{ cluster.name }}", "example.com/tier": "streaming"},
            "annotations": {"prometheus.io/scrape": "true", "prometheus.io/port": "9249"},
        },
        "spec": {
            "containers": [main, *(sidecar(index, version) for index in range(len(SIDECARS)))],
            "volumes": [*volumes, {"name": "logs", "emptyDir": {"sizeLimit": "1Gi"}}, data],
            "nodeSelector": {"example.com/pool": "streaming"},
            "tolerations": [{"key": "example.com/streaming", "operator": "Exists"}],
        },
    }
