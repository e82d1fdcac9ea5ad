"""A MinIO server on loopback, which has the bucket `models`."""

import os
import re
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

from harness.postgres import free_port
from harness.servers import eventually


@dataclass
class S3:
    url: str

    @property
    def environment(self):
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "minioadmin",
            "AWS_SECRET_ACCESS_KEY": "minioadmin",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def total(self, metric):
        """One of the server's own counters, such as `requests_total`."""
        text = httpx.get(f"{self.url}/minio/metrics/v3/api/requests").text
        return sum(map(float, re.findall(rf"^minio_api_{metric}\S* (\S+)$", text, re.MULTILINE)))


@contextmanager
def minio(folder):
    address = f"127.0.0.1:{free_port()}"
    (folder / "models").mkdir(parents=True)
    own = {
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
        "MINIO_PROMETHEUS_AUTH_TYPE": "public",
        "HOME": str(folder.parent),
    }
    command = ["minio", "server", "--quiet", "--address", address, folder]
    with subprocess.Popen(command, env=os.environ | own) as process:
        try:
            eventually(lambda: httpx.get(f"http://{address}/minio/health/cluster").is_success)
            yield S3(f"http://{address}")
        finally:
            process.kill()
