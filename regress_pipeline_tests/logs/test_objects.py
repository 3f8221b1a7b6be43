"""Logs in object storage. Every address here is on loopback, the metadata service's too."""

import csv
import gzip
import io
import json
import os
import random
import socket
import sys
import tempfile
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from regress_pipeline.datasets.sampling.drawing import drawn_cases, index_logs, scrub_logs
from regress_pipeline.errors import RegressError
from regress_pipeline.logs.sources import _download, find_logs
from regress_pipeline_tests.logs.projects import lines, project_with, turn
from regress_pipeline_tests.servers import server_url

SECRET = "planted-secret"


@pytest.fixture(autouse=True)
def no_cloud(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("AWS_", "FSSPEC_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    with socket.socket() as closed:  # Ours, and not listening.
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("AWS_ENDPOINT_URL", address)
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", address)
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "nobody")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
        yield


class Bucket:
    def __init__(self, store):
        self.store, self.name = store, f"logs-{uuid.uuid4().hex[:8]}"
        self.url = f"s3://{self.name}"
        store.mkdir(self.name)

    def put(self, key, data):
        self.store.pipe_file(f"{self.name}/{key}", data)


@pytest.fixture
def bucket(monkeypatch):
    server = urlsplit(server_url("S3"))
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{server.hostname}:{server.port}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", server.username)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", server.password)
    from s3fs import S3FileSystem

    return Bucket(S3FileSystem(skip_instance_cache=True))


@pytest.fixture
def downloaded(monkeypatch):
    from s3fs import S3File

    sizes, fetch = [], S3File._fetch_range

    def counted(self, start, end):
        sizes.append(end - start)
        return fetch(self, start, end)

    monkeypatch.setattr(S3File, "_fetch_range", counted)
    return sizes


def at(root, *paths, per_route=5):
    return project_with(root, logs={"paths": paths}, datasets={"v1": {"per_route": per_route}})


def cases(project):
    index_logs(project)
    scrub_logs(project, "v1")
    return drawn_cases(project, "v1")


def failure(project):
    with pytest.raises(RegressError) as raised:
        cases(project)
    assert SECRET not in str(raised.value)
    return str(raised.value)


def long_log(count):
    rng = random.Random(0)
    return [turn(n, input=" ".join(rng.choices(["ab", "cd", "efg", "hi"], k=400))) for n in range(count)]


def as_csv(records):
    writer = csv.DictWriter(text := io.StringIO(), records[0])
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue().encode()


def as_parquet(records):
    pq.write_table(
        pa.Table.from_pylist(records), sink := io.BytesIO(), row_group_size=400, compression="none"
    )
    return sink.getvalue()


def as_pairs(records):
    def pair(record):
        reply = {"message": {"role": "assistant", "content": record["output"]}, "finish_reason": "stop"}
        request = {"model": "m", "messages": [{"role": "user", "content": record["input"]}]}
        return {"request": request, "response": {"id": record["request_id"], "choices": [reply]}}

    return lines([pair(record) for record in records])


CONTAINERS = {
    "a.jsonl": lines,
    "a.jsonl.gz": lambda records: gzip.compress(lines(records)),
    "a.json": lambda records: json.dumps(records, indent=1).encode(),
    "a.csv": as_csv,
    "a.parquet": as_parquet,
    "pairs.jsonl": as_pairs,
}


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        (f"s3://key:{SECRET}@bucket/a.jsonl", "holds credentials"),
        (f"s3://key:with/{SECRET}@bucket/a.jsonl", "holds credentials"),
        (f"s3://bucket/a.jsonl?X-Amz-Signature={SECRET}", "holds credentials"),
        (f"https://127.0.0.1/a.jsonl?token={SECRET}", "is not an s3:// URL"),
        ("simplecache::s3://bucket/a.jsonl", "chains protocols"),
        ("filecache://bucket/a.jsonl", "is not an s3:// URL"),
        ("s3://*/a.jsonl", "names no bucket"),
        ("s3://", "names no bucket"),
    ],
)
def test_a_url_that_is_not_read_is_refused_unquoted(tmp_path, url, cause):
    message = failure(at(tmp_path, url))
    assert cause in message
    assert "regress.yaml:1" in message


def test_a_missing_driver_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "aiobotocore.session", None)
    assert "regress-pipeline[s3]" in failure(at(tmp_path, "s3://bucket/a.jsonl"))


def test_a_local_folder_is_its_logs(tmp_path):
    for name in ("a.jsonl", "day/b.CSV.gz", "notes.txt", ".hidden/c.jsonl"):
        (path := tmp_path / "logs[1]" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    found = find_logs(at(tmp_path, "logs[1]")).files
    assert [file.name for file in found] == ["logs[1]/a.jsonl", "logs[1]/day/b.CSV.gz"]


@pytest.mark.slow
@pytest.mark.parametrize("name", CONTAINERS)
def test_an_object_gives_the_cases_that_the_file_does(tmp_path, bucket, downloaded, name):
    data = CONTAINERS[name](long_log(1200))
    bucket.put(f"logs/{name}", data)
    (tmp_path / name).write_bytes(data)
    remote = cases(at(tmp_path / "remote", f"{bucket.url}/logs/*"))
    assert len(remote) == 5
    assert remote == cases(at(tmp_path / "local", str(tmp_path / name)))
    if name != "a.parquet":  # Which is read from its end, and column by column.
        assert sum(downloaded) < 1.25 * len(data)


@pytest.mark.slow
def test_names_globs_and_folders(tmp_path, bucket):
    a, odd, deep, bare = "logs/a.jsonl", "logs/b [1]#é+.jsonl", "logs/day=1/c.jsonl.gz", "logs/day=1/part-0"
    for key in (a, odd, deep, bare, "logs/.tmp/d.jsonl", "logs-old/e.jsonl"):
        bucket.put(key, b"{}")
    expected = {
        a: [a],
        odd: [odd],
        "logs/*.jsonl": [a, odd],
        "logs/?.jsonl": [a],
        "logs/day=*/*": [deep, bare],
        "logs/**/*.gz": [deep],
        "logs/**": [a, odd, deep, bare],
        "logs/**.jsonl": [a, odd],
        "logs": [a, odd, deep],
        "logs/": [a, odd, deep],
        "": ["logs-old/e.jsonl", a, odd, deep],
    }
    for pattern, keys in expected.items():
        found = find_logs(at(tmp_path, f"{bucket.url}/{pattern}")).files
        assert [file.name for file in found] == [f"{bucket.url}/{key}" for key in keys], pattern
    (tmp_path / "here.jsonl").touch()
    mixed = find_logs(
        at(tmp_path, "*.jsonl", f"{bucket.url}/{a}", f"{bucket.url}/logs/a*", f"{bucket.url}/no")
    )
    assert [file.name for file in mixed.files] == ["here.jsonl", f"{bucket.url}/{a}"]
    assert mixed.unmatched == [f"{bucket.url}/no"]


@pytest.mark.slow
def test_a_draw_downloads_only_its_turns(tmp_path, bucket, downloaded):
    bucket.put("a.jsonl", data := lines(long_log(4000)))
    project = at(tmp_path, f"{bucket.url}/a.jsonl")
    index_logs(project)
    assert sum(downloaded) == len(data)
    assert len(downloaded) < 12
    downloaded.clear()
    _download.cache_clear()  # As in another process.
    assert len(cases(project)) == 5
    assert 0 < sum(downloaded) < len(data) / 3  # The first megabyte tells the format.


@pytest.mark.slow
def test_a_changed_object_is_noticed(tmp_path, bucket):
    def write(output):  # Always of one size.
        bucket.put("a.jsonl", lines([turn(1, output=output)]))

    project = at(tmp_path, bucket.url)
    write("A")
    assert cases(project)[0].expect.output == "A"
    write("B")
    assert cases(project)[0].expect.output == "B"
    write("C")
    index_logs(project)
    write("D")
    with pytest.raises(RegressError, match="has been rewritten since it was indexed"):
        scrub_logs(project, "v1")
    file = find_logs(project).files[0]
    for change in (lambda: write("E"), lambda: bucket.store.rm_file(f"{bucket.name}/a.jsonl")):
        change()
        with pytest.raises(RegressError, match="was replaced or removed"), file.open() as stream:
            stream.read()


@pytest.mark.slow
def test_failures_say_what_to_check(tmp_path, bucket, monkeypatch):
    bucket.put("a.jsonl", lines([turn(1)]))
    for key in ("", "/a.jsonl", "/*.jsonl", "/logs/"):
        assert "has no such bucket" in failure(at(tmp_path, f"{bucket.url}-not{key}"))
    assert "no file matches" in failure(at(tmp_path, f"{bucket.url}/*.csv"))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    for key in ("/a.jsonl", "/*.jsonl"):
        assert "refused access" in failure(at(tmp_path, bucket.url + key))
    monkeypatch.setenv("AWS_PROFILE", "absent")
    assert "Check AWS_PROFILE" in failure(at(tmp_path, bucket.url))


@pytest.mark.slow
def test_a_bad_endpoint_is_named_without_its_password(tmp_path, monkeypatch):
    host = urlsplit(os.environ["AWS_ENDPOINT_URL"]).netloc
    project = at(tmp_path, "s3://bucket/*.jsonl")
    assert f"{host} cannot be reached" in failure(project)
    for endpoint in (f"http://me:{SECRET}@{host}", f"{SECRET} {host}"):
        monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
        assert "AWS_ENDPOINT_URL" in failure(project)


@pytest.mark.slow
def test_the_metadata_service_is_asked_only_on_request(tmp_path, monkeypatch):
    asked = []

    class Metadata(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_PUT = do_GET

    with HTTPServer(("127.0.0.1", 0), Metadata) as service:
        threading.Thread(target=service.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{service.server_port}"
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", address)
        monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", address)
        monkeypatch.setenv("AWS_DEFAULTS_MODE", "auto")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED"):
            monkeypatch.delenv(name)
        project = at(tmp_path, "s3://bucket/*.jsonl")
        try:
            assert "no credentials were found" in failure(project)
            assert not asked
            monkeypatch.delenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")
            monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "false")
            failure(project)
            assert any("security-credentials" in path for path in asked)
        finally:
            service.shutdown()


@pytest.mark.slow
def test_init_from_a_url_leaves_no_raw_text_or_key_on_disk(tmp_path, bucket, regress, monkeypatch):
    (scratch := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    log = [turn(n, input=f"Q{n} from kim.planted@fastmail.com") for n in range(30)]
    bucket.put("logs/a.jsonl.gz", gzip.compress(lines([*log, b"kim.planted@fastmail.com"])))
    refused = regress("init", f"s3://key:{SECRET}@{bucket.name}/logs", "--no-names")
    assert "holds credentials" in str(refused)
    assert SECRET not in str(refused)
    outcome = regress("init", f"{bucket.url}/logs", "--no-names")
    assert f"{bucket.url}/logs" in (tmp_path / "regress.yaml").read_text(), outcome
    assert len((tmp_path / "data/datasets/golden-v1.0.0.jsonl").read_text().splitlines()) == 30
    written = [str(outcome)]
    for path in filter(os.path.isfile, tmp_path.rglob("*")):
        written.append(
            str(pq.read_table(path).to_pylist() if path.suffix == ".parquet" else path.read_bytes())
        )
    for planted in ("kim.planted", os.environ["AWS_SECRET_ACCESS_KEY"]):
        assert planted not in "".join(written)
