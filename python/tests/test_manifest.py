import pytest

import drift_witness as dw


@pytest.fixture(params=["memory", "stored"])
def manifest(request, root, project):
    return dw.Manifest(root) if request.param == "memory" else project.manifest


def derive(manifest, root, output, source):
    reads = dw.ReadSet(root)
    reads.write(output, reads.read(source).upper())
    manifest.derive(output, reads)


def test_drift_reaches_everything_downstream(manifest, root, reads, plan):
    derive(manifest, root, "summary", plan)
    derive(manifest, root, "slides", "summary")
    reads.read("slides")
    assert manifest.stale()
    plan.write_text("theirs")
    stale = [(found.subject, found.chain) for found in manifest.stale().findings]
    assert stale == [("summary", ["plan.toml"]), ("slides", ["summary", "plan.toml"])]
    assert manifest.affected(plan) == ["summary", "slides"]
    assert reads.verify()
    assert not manifest.verify(reads)


def test_an_output_can_be_invalidated_and_taken_out(manifest, root, plan):
    derive(manifest, root, "summary", plan)
    manifest.invalidate("summary")
    assert manifest.stale_among(["summary"]).findings[0].kind == "invalidated"
    graph = manifest.graph()
    assert "stale" in graph.to_dot() and "stale" in graph.to_mermaid()
    assert [node["verdict"] for node in graph.to_dict()["nodes"]] == [None, "drifted"]
    manifest.underive("summary")
    assert manifest.stale_among(["summary"]).findings[0].kind == "never_derived"


def test_a_value_in_memory_goes_stale_with_its_inputs(manifest, root, reads, plan):
    manifest.derive_value("summary", reads.read(plan), reads)
    user = dw.ReadSet(root)
    user.insert(manifest.adopt_value("summary", plan.read_bytes()))
    assert manifest.verify(user)
    plan.write_text("theirs")
    assert manifest.verify(user).freshness == "drifted"


def test_an_input_that_changes_during_a_plan_leaves_its_output_stale(manifest, root, shelf):
    manifest.attach(shelf)
    with manifest.plan({"summary": ["shelf:a", "typo"]}) as planned:
        assert planned.absent_inputs == ["typo"]
        shelf.put("shelf:a", b"2")
        (root / "summary").touch()
    assert manifest.stale().findings[0].chain == ["shelf:a"]
    with pytest.raises(ValueError, match="used"):
        planned.record()


def test_a_plan_whose_block_raises_records_nothing(manifest, root, plan):
    with pytest.raises(KeyError), manifest.plan({"summary": [plan]}):
        (root / "summary").touch()
        raise KeyError
    assert manifest.stale().findings[0].kind == "empty"


def test_a_stored_scope_follows_the_manifest(project, root, plan):
    derive(project.manifest, root, "summary", plan)
    project.scope("a").read("summary")
    plan.write_text("theirs")
    assert project.scope("a").verify().findings[0].chain == ["plan.toml"]
