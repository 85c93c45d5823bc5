import subprocess

import pytest

import drift_witness as dw

EVERYTHING = dw.Preconditions(create=True, replace=True, remove=True)


def test_a_plain_set_reads_git_refs(reads, root):
    git = ["git", "-C", root, "-c", "user.name=A", "-c", "user.email=a@example.com"]
    commit = [*git, "commit", "--quiet", "--allow-empty", "--message", "Step"]
    subprocess.run([*git, "init", "--quiet"], check=True)
    subprocess.run(commit, check=True)
    head, witness = dw.fetch(dw.Git(root), "git:HEAD")
    assert reads.read("git:HEAD") == head
    assert reads.verify()
    subprocess.run(commit, check=True)
    assert reads.verify().freshness == witness.verify().freshness == "drifted"


@pytest.mark.parametrize("scheme", ["http", "s3"])
def test_a_plain_set_reads_urls_and_objects(web, root, scheme):
    reads, web.pages["/bucket/flags"] = dw.ReadSet(root), b"on"
    assert reads.read(f"{web.url if scheme == 'http' else 's3:/'}/bucket/flags") == b"on"
    assert reads.verify()
    web.pages["/bucket/flags"] = b"off"
    assert reads.verify().freshness == "drifted"
    web.status = 403
    assert reads.verify().freshness == "unknown"


def test_a_missing_url_is_file_not_found_and_a_failure_is_not(web, reads):
    with pytest.raises(FileNotFoundError):
        reads.read(f"{web.url}/flags")
    web.status = 403
    with pytest.raises(dw.SourceError, match="403"):
        reads.read(f"{web.url}/flags")


def test_headers_are_sent_and_never_saved(web, reads):
    http = dw.Http(headers={web.url: {"Authorization": "Bearer hush"}}, deadline="1m")
    assert reads.fetch(http, f"{web.url}/flags") is None
    assert web.requests[0]["Authorization"] == "Bearer hush"
    assert "hush" not in reads.to_json() + repr(http)


def test_a_body_past_the_limit_is_too_large(web):
    web.pages["/flags"] = b"three"
    with pytest.raises(dw.TooLarge):
        dw.fetch(dw.Http(max_body=4), f"{web.url}/flags")


def test_a_url_is_written_only_once_its_server_is_known_to_enforce(web, reads):
    url, http = f"{web.url}/app/flags", dw.Http()
    reads.attach(http)
    with pytest.raises(dw.Unenforced):
        reads.write(url, "on")
    assert http.probe(url).preconditions == EVERYTHING
    reads.write(url, "on")
    assert web.pages == {"/app/flags": b"on"}


def test_what_a_server_enforces_can_be_declared(web, reads):
    reads.attach(dw.Http(enforces={web.url: dw.Preconditions(create=True)}))
    reads.attach(dw.S3(enforces={"s3://bucket/": EVERYTHING}, deadline=60))
    reads.write(f"{web.url}/page", "1")
    reads.write("s3://bucket/key", "2")
    assert web.pages == {"/page": b"1", "/bucket/key": b"2"}
    with pytest.raises(dw.Unenforced):
        reads.write(f"{web.url}/page", "3")


def test_a_project_remembers_its_probe(web, project):
    assert project.probe(f"{web.url}/app/").prefix == f"{web.url}/app/"
    dw.Project(project.config_path).scope("a").write(f"{web.url}/app/flags", "on")
    assert web.pages == {"/app/flags": b"on"}


def test_a_plain_set_sends_the_headers_of_the_environment(web, root, monkeypatch):
    monkeypatch.setenv("DRIFT_WITNESS_HTTP_HEADERS", f"{web.url} Authorization: Bearer hush")
    dw.ReadSet(root).track(f"{web.url}/flags")
    assert web.requests[0]["Authorization"] == "Bearer hush"


def test_malformed_headers_fail_only_the_use_of_a_url(web, root, monkeypatch):
    monkeypatch.setenv("DRIFT_WITNESS_HTTP_HEADERS", "hush")
    reads = dw.ReadSet(root)
    reads.write("plan", b"on")
    with pytest.raises(ValueError, match="line 1 of DRIFT_WITNESS_HTTP_HEADERS"):
        reads.read(f"{web.url}/flags")
    assert not web.requests
