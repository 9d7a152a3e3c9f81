"""A Flink cluster in the shape that the Apache operator gives it: names, labels and owners.

Flink's native resource manager needs a kind of watch that the lab's etcd lacks. So in native mode
too the processes are the standalone ones, and `add_task_managers()` makes the pods that it would.
"""

import copy
import secrets
from typing import Any

import yaml

from harness.flink import Flink
from harness.kube import Namespace, Object
from harness.waiting import wait_for

Configuration = dict[str, str]

# The name under which the operator's writes show in `managedFields`.
AS_OPERATOR = "?fieldManager=fabric8-kubernetes-client"
NATIVE = "flink-native-kubernetes"
OVERRIDES = "pipeline.jobvertex-parallelism-overrides"
MAIN = "flink-main-container"
OPENED = ("lang", "net", "io", "nio", "time", "util", "util.concurrent", "util.concurrent.atomic")
LOGGING = """\
rootLogger.level = INFO
rootLogger.appenderRef.console.ref = console
appender.console.name = console
appender.console.type = CONSOLE
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %d %-5p %c{1} - %m%n
"""


def configuration_of(spec: Object) -> Configuration:
    given = spec.get("flinkConfiguration") or {}
    return {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in given.items()}


def has_ha(configuration: Configuration) -> bool:
    return configuration.get("high-availability.type", "none").lower() != "none"


def overrides_in(configuration: Configuration) -> dict[str, int]:
    pairs = (pair.split(":") for pair in configuration.get(OVERRIDES, "").split(",") if pair)
    return {vertex: int(count) for vertex, count in pairs}


def owned_by(owner: Object, *, controller: bool) -> list[Object]:
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    return [reference | {"controller": controller, "blockOwnerDeletion": True}]


class Cluster:
    """That of one FlinkDeployment, as `spec` describes it."""

    def __init__(self, kube: Namespace, resource: Object, spec: Object) -> None:
        self.kube = kube
        self.resource = resource
        self.spec = spec
        self.name = str(resource["metadata"]["name"])
        self.native = spec.get("mode") != "standalone"
        self.flink = Flink(kube.name, self.name)
        self.configuration = configuration_of(spec)
        self.slots = int(self.configuration.get("taskmanager.numberOfTaskSlots", 1))

    def parallelism(self) -> int:
        replicas = self.spec["taskManager"].get("replicas")
        widest = max(overrides_in(self.configuration).values(), default=0)
        asked = (self.spec.get("job") or {}).get("parallelism")
        return int(replicas * self.slots if replicas else widest or asked or 1)

    def create(self, job_id: str | None = None, savepoint: str | None = None) -> None:
        self._forget_job_graphs()
        ours = owned_by(self.resource, controller=False)
        job_manager = self._create(
            "deployments", self.name, ours, self._deployment("jobmanager", savepoint)
        )
        its = owned_by(job_manager, controller=True)
        files = {
            "config.yaml": yaml.safe_dump(self._flink_configuration(job_id)),
            "log4j-console.properties": LOGGING,
        }
        self._create("configmaps", f"flink-config-{self.name}", its, {"data": files})
        self._create("services", f"{self.name}-rest", its, self._service({"rest": 8081}))
        if not has_ha(self.configuration):
            service = self._service({"jobmanager-rpc": 6123, "blobserver": 6124})
            service["spec"]["clusterIP"] = "None"
            self._create("services", self.name, its, service)
        if self.native:
            files = {"taskmanager-pod-template.yaml": yaml.safe_dump(self.spec["podTemplate"])}
            self._create("configmaps", f"pod-template-{self.name}", its, {"data": files})
            self.add_task_managers(self.parallelism() if job_id else 0)
        else:
            name = f"{self.name}-taskmanager"
            self._create("deployments", name, ours, self._deployment("taskmanager", None))
        if self.spec.get("ingress") and not self.kube.get("ingresses", self.name):
            self._create("ingresses", self.name, ours, self._ingress())

    def add_task_managers(self, slots: int) -> None:
        """In native mode, until there are that many slots."""
        job_manager = self.kube.get("deployments", self.name)
        if not self.native or not job_manager:
            return
        for index in range(-(-slots // self.slots)):
            name = f"{self.name}-taskmanager-1-{index + 1}"
            if not self.kube.get("pods", name):
                owners = owned_by(job_manager, controller=True)
                self._create("pods", name, owners, self._pod("taskmanager", None))

    def release_task_managers(self) -> None:
        """As in native mode, when they have been idle for a while."""
        for name in self.kube.names("pods", f"app={self.name},type={NATIVE},component=taskmanager"):
            self.kube.call("DELETE", "pods", f"/{name}")

    def delete(self, propagation: str, *, with_ha_data: bool) -> None:
        """With the propagation "Background", the Services and pods outlast this call."""
        for name in (self.name, f"{self.name}-taskmanager"):
            self._delete_deployment(name, propagation)
        if with_ha_data and has_ha(self.configuration):
            # Whoever made them: the labels alone decide.
            selector = f"app={self.name},type={NATIVE},component!=autoscaler"
            for name in self.kube.names("configmaps", selector):
                self.kube.call("DELETE", "configmaps", f"/{name}")

    def ha_data(self) -> list[Object]:
        labelled = self.kube.all("configmaps", f"app={self.name},type={NATIVE}")
        return [each for each in labelled if each["metadata"]["name"].endswith("-config-map")]

    def _delete_deployment(self, name: str, propagation: str) -> None:
        self.kube.call("DELETE", "deployments", f"/{name}", {"propagationPolicy": propagation})
        wait_for(f"{name} to go", lambda: not self.kube.get("deployments", name))

    def _forget_job_graphs(self) -> None:
        """So that HA brings back the checkpoint, but not the old code."""
        if not self.spec.get("job"):
            return
        for each in self.ha_data():
            data = each.get("data", {})
            graphs = ("jobGraph-", "executionPlan-")
            each["data"] = {key: data[key] for key in data if not key.startswith(graphs)}
            self.kube.call("PUT", "configmaps", f"/{each['metadata']['name']}", each)

    def _create(self, resource: str, name: str, owners: list[Object], body: Object) -> Object:
        components = {self.name: "jobmanager"} if resource == "deployments" else {}
        labels = self._labels("taskmanager" if "-taskmanager" in name else components.get(name))
        metadata = {"name": name, "labels": labels, "ownerReferences": owners}
        wait_for(f"the last {name} to go", lambda: not self.kube.get(resource, name))
        created = self.kube.call("POST", resource, AS_OPERATOR, body | {"metadata": metadata})
        assert created, f"no namespace for {name}"
        return created

    def _labels(self, component: str | None) -> dict[str, str]:
        labels = {
            "app": self.name,
            "type": NATIVE if self.native else "flink-standalone-kubernetes",
        }
        return labels | ({"component": component} if component else {})

    def _service(self, ports: dict[str, int]) -> Object:
        listed = [{"name": name, "port": port} for name, port in ports.items()]
        return {"spec": {"selector": self._labels("jobmanager"), "ports": listed}}

    def _ingress(self) -> Object:
        host = self.spec["ingress"]["template"].replace("{{name}}", self.name)
        backend = {"service": {"name": f"{self.name}-rest", "port": {"number": 8081}}}
        path = {"pathType": "ImplementationSpecific", "backend": backend}
        return {"spec": {"rules": [{"host": host, "http": {"paths": [path]}}]}}

    def _deployment(self, component: str, savepoint: str | None) -> Object:
        labels = self._labels(component)
        replicas = 1 if component == "jobmanager" else -(-self.parallelism() // self.slots)
        template = self._pod(component, savepoint) | {"metadata": {"labels": labels}}
        selector = {"matchLabels": labels}
        return {"spec": {"replicas": replicas, "selector": selector, "template": template}}

    def _pod(self, component: str, savepoint: str | None) -> Object:
        pod = copy.deepcopy(self.spec["podTemplate"]["spec"])
        pod["serviceAccountName"] = self.spec["serviceAccount"]
        (main,) = (each for each in pod["containers"] if each["name"] == MAIN)
        address = {"valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}
        main["env"] = [*main.get("env", []), {"name": "_POD_IP_ADDRESS"} | address]
        main["image"] = self.spec["image"]
        main["command"] = ["/docker-entrypoint.sh"]
        main["args"] = self._arguments(component, savepoint)
        role = "jobManager" if component == "jobmanager" else "taskManager"
        main["resources"] = {"requests": {"cpu": str(self.spec[role]["resource"]["cpu"])}}
        volume = {"name": "flink-config-volume"}
        pod["volumes"].append(volume | {"configMap": {"name": f"flink-config-{self.name}"}})
        main["volumeMounts"].append(volume | {"mountPath": "/opt/flink/conf"})
        return {"spec": pod}

    def _arguments(self, component: str, savepoint: str | None) -> list[str]:
        job = self.spec.get("job")
        if component == "taskmanager":
            return ["taskmanager", "-Dtaskmanager.host=$(_POD_IP_ADDRESS)"]
        words = ["standalone-job", "--job-classname", job["entryClass"]] if job else ["jobmanager"]
        if savepoint:
            words += ["--fromSavepoint", savepoint]
        if has_ha(self.configuration):
            words += ["-D", "jobmanager.rpc.address=$(_POD_IP_ADDRESS)"]
        return [*words, *(job["args"] if job else [])]

    def _flink_configuration(self, job_id: str | None) -> dict[str, Any]:
        opens = " ".join(f"--add-opens=java.base/java.{each}=ALL-UNNAMED" for each in OPENED)
        settings: dict[str, Any] = {"env.java.default-opts.all": opens, "web.cancel.enable": False}
        settings |= {k: v for k, v in self.configuration.items() if ".operator." not in k}
        settings |= {
            "kubernetes.cluster-id": self.name,
            "kubernetes.namespace": self.kube.name,
            "jobmanager.memory.process.size": self.spec["jobManager"]["resource"]["memory"],
            "taskmanager.memory.process.size": self.spec["taskManager"]["resource"]["memory"],
            "jobmanager.rpc.address": f"{self.name}.{self.kube.name}",
            "blob.server.port": 6124,
            "taskmanager.rpc.port": 6122,
        }
        if has_ha(self.configuration):
            settings["high-availability.cluster-id"] = self.name
            settings["high-availability.jobmanager.port"] = 6123
        if job := self.spec.get("job"):
            settings |= self._job_configuration(job, job_id)
        return settings

    def _job_configuration(self, job: Object, job_id: str | None) -> dict[str, Any]:
        settings: dict[str, Any] = {
            "$internal.pipeline.job-id": job_id,
            "pipeline.name": self.name,
            "pipeline.classpaths": [job["jarURI"].replace("local:", "file:")],
            "parallelism.default": self.parallelism(),
            "execution.shutdown-on-application-finish": False,
            "execution.submit-failed-job-on-application-error": True,
            "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
        }
        if has_ha(self.configuration):
            store = self.configuration["high-availability.storageDir"]
            results = f"{store}/job-result-store/{self.name}/{secrets.token_hex(8)}"
            settings["job-result-store.storage-path"] = results
            settings["job-result-store.delete-on-commit"] = False
        return settings
