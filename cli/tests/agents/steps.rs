//! Irreversible steps, and git's HEAD.

use serde_json::json;

use crate::client::{COMMIT, Client, change, with, with_each};
use crate::support::Sandbox;

#[test]
fn untold_drift_refuses_a_commit_once_and_again_if_it_changes_again() {
    with_each(|client, sandbox| {
        client.read("f");
        change(sandbox, "f", "two", "2");
        client.run(COMMIT).refuses("f was modified");
        change(sandbox, "f", "2", "II");
        client.run(COMMIT).refuses("2 | II");
        client.run(COMMIT).is_silent();
        client.before(&client.command("git push")).is_silent();
    });
}

#[test]
fn a_read_edit_format_commit_run_is_never_stopped() {
    with_each(|client, _| {
        client.read("f");
        client.edit("f", "two", "2").is_silent();
        client.run("tr s S < f > t && cat t >> f && rm t").notes("f was modified");
        client.run("git commit -qam one").is_silent();
        client.run("git switch -qc topic && git commit -q --amend -m two").is_silent();
        client.before(&client.command("git push")).is_silent();
    });
}

#[test]
fn head_is_witnessed_at_the_first_event() {
    for theirs in [COMMIT, "git switch -qc topic", "git switch -q --detach"] {
        with_each(|client, sandbox| {
            client
                .send(json!({ "hook_event_name": "SessionStart", "source": "startup" }))
                .is_silent();
            sandbox.shell(theirs).exits(0);
            client.run(COMMIT).refuses("git:HEAD changed from branch main");
            client.run(COMMIT).is_silent();
            client.run(COMMIT).is_silent();
        });
    }
}

#[test]
fn a_move_of_head_is_the_agents_own_only_during_a_git_command_that_can_move_it() {
    with("claude", |client, sandbox| {
        for command in ["sleep 1", "git status"] {
            client
                .call(&client.command(command), || json!(sandbox.shell(COMMIT).code))
                .notes("git:HEAD changed");
        }
        sandbox.shell(COMMIT).exits(0);
        client.run("git switch -qc topic").notes("git:HEAD changed");
        client.run(COMMIT).is_silent();
    });
}

#[test]
fn head_is_followed_in_a_linked_work_tree_with_packed_refs_and_before_the_first_commit() {
    let unborn = Sandbox::repository();
    let linked = Sandbox::bare();
    let main = crate::client::repository();
    main.git(&["worktree", "add", "-q", "-b", "topic", linked.root.to_str().unwrap()]).exits(0);
    for sandbox in [&unborn, &linked] {
        let client = Client::new("codex", sandbox);
        client.run(COMMIT).is_silent();
        sandbox.git(&["pack-refs", "--all"]).exits(0);
        client.run("true").is_silent();
        sandbox.shell(COMMIT).exits(0);
        client.run("true").notes("git:HEAD changed");
    }
}

#[test]
fn an_output_whose_input_changed_refuses_the_step_once_for_each_change() {
    with("claude", |client, sandbox| {
        sandbox.run(&["derive", "g", "--from", "f"]).exits(0);
        client.read("g");
        for (old, new) in [("two", "2"), ("five", "5")] {
            change(sandbox, "f", old, new);
            client.run(COMMIT).refuses("g was derived from f");
            client.run(COMMIT).is_silent();
            client.run(COMMIT).is_silent();
        }
    });
}

#[test]
#[cfg(unix)]
fn an_unknown_refuses_the_step_once() {
    with_each(|client, sandbox| {
        client.read("f");
        sandbox.shell("rm f && ln -s f f").exits(0);
        client.run("true").is_silent();
        client.run(COMMIT).refuses("f could not be checked");
        client.run(COMMIT).is_silent();
    });
}

#[test]
fn the_config_replaces_the_built_in_list_and_is_never_run() {
    with("claude", |client, sandbox| {
        let before = |command| client.before(&client.command(command));
        client.read("f");
        change(sandbox, "f", "two", "2");
        before("npm publish").refuses("f was modified");
        let effect = "[effect.e]\ncommand = 'touch ran'\nexpect = 'change'\nperiod = '1h'";
        sandbox
            .put("drift-witness.toml", format!("[agent]\nirreversible = ['touch ran']\n{effect}"));
        change(sandbox, "f", "five", "5");
        before("npm publish").is_silent();
        before("touch ran").refuses("f was modified");
        assert!(!sandbox.path("ran").exists());
    });
}
