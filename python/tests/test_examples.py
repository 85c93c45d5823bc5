from langgraph.checkpoint.memory import InMemorySaver

import langgraph_agent as agent
import sqlite_row


def refusals(state):
    return [each.content for each in state["messages"] if getattr(each, "status", "") == "error"]


def commits(root):
    return agent.git(root, "log", "--all", "--format=%s").splitlines()


def test_the_agent_commits_if_nothing_changed_during_its_pause(root):
    model, saver = agent.scripted(agent.attempt(8)), InMemorySaver()
    agent.start(root, model, saver)
    assert refusals(agent.approve(model, saver)) == []
    assert commits(root) == ["Scale to 8"]


def test_a_change_across_a_checkpoint_refuses_the_commit_until_it_is_read(root):
    model, saver = agent.scripted(agent.attempt(8) + agent.attempt(2)), InMemorySaver()
    assert "__interrupt__" in agent.start(root, model, saver)
    (root / "limits.toml").write_text("most_replicas = 2\n")

    (refusal,) = refusals(agent.approve(model, saver))
    assert "limits.toml was modified" in refusal
    assert "most_replicas = 2" in refusal
    assert commits(root) == []

    agent.approve(model, saver)
    assert commits(root) == ["Scale to 2"]
    assert agent.git(root, "show", "HEAD:plan.toml") == "replicas = 2\n"


def test_a_change_while_the_model_thinks_refuses_its_write_and_its_commit(root):
    def turns(script):
        yield next(script)
        (root / "limits.toml").write_text("most_replicas = 2\n")
        yield from script

    read, _, commit = agent.attempt(8)
    write = ("write_file", {"path": "limits.toml", "content": "lost"})
    model, saver = agent.scripted([read, write, commit]), InMemorySaver()
    model.messages = turns(model.messages)
    agent.start(root, model, saver)
    assert len(refusals(agent.approve(model, saver))) == 2
    assert (root / "limits.toml").read_text() == "most_replicas = 2\n"
    assert commits(root) == []


def test_the_agent_example_prints_a_refusal_and_then_a_commit(capsys):
    agent.main()
    printed = capsys.readouterr().out
    assert printed.index("Refused: limits.toml") < printed.index("Committed.")


def test_the_row_example_refuses_the_stale_writer(capsys):
    sqlite_row.main()
    assert "Nothing was written: row:limit changed" in capsys.readouterr().out
