"""The gate on Rust projects, with the real `cargo`."""

import pytest

from groundwire.verdicts.artifacts import load_run

CODE = "pub fn total(prices: &[u32]) -> u32 {\n    prices.iter().sum()\n}\n"
BROKEN = CODE.replace(".iter()", ".iter().skip(1)")
DOC = "/// ```\n/// assert_eq!(shop::total(&[100, 250]), 350);\n/// ```\n"
ADDS = "#[test]\nfn adds() {\n    assert_eq!(total(&[100, 250]), 350);\n}\n"
INLINE = f"\n#[cfg(test)]\nmod tests {{\nuse super::*;\n\n{ADDS}}}\n"
TAX = "\npub fn tax(cents: u32) -> Option<u32> {\n    Some(cents / 5)\n}\n"


def manifest(name, more=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{more}'


@pytest.fixture
def shop(repo, needs):
    needs("cargo")
    repo.write({"groundwire.toml": "version = 1\n", ".gitignore": "target/\nCargo.lock\n"})
    repo.write({"Cargo.toml": manifest("shop")})
    return repo


def judge(repo, *flags):
    report = repo.run("validate", "--json", *flags).json
    return report["verdict"], {finding["kind"]: finding for finding in report["findings"]}


def latest_run(repo):
    return load_run(max(repo.root.glob(".groundwire/**/change"), key=lambda each: each.stat().st_mtime_ns))


def latest_cases(repo):
    return {case.node: case for case in latest_run(repo).cases}


def test_every_kind_of_test_in_a_workspace_has_its_file_and_outcome(shop):
    more = '[[test]]\nname = "own"\nharness = false\n'
    shop.commit(
        {
            "Cargo.toml": '[workspace]\nmembers = ["crates/shop"]\nexclude = ["apart"]\nresolver = "2"\n',
            "apart/Cargo.toml": manifest("shop", "[lib]\ndoctest = false\n"),
            "apart/src/lib.rs": "#[test]\nfn alone() {}\n",
            "crates/shop/Cargo.toml": manifest("shop", more),
            "crates/shop/README.md": "```\nassert_eq!(shop::total(&[]), 0);\n```\n",
            "crates/shop/src/lib.rs": f'#![doc = include_str!("../README.md")]\n{DOC}{CODE}#[cfg(test)]\nmod checks;\n',
            "crates/shop/src/checks.rs": f'use super::*;\n{ADDS}#[test]\n#[ignore = "too slow"]\nfn later() {{}}\n',
            "crates/shop/tests/own.rs": "fn main() {\n    assert_eq!(std::env::args().count(), 1);\n}\n",
        }
    )
    assert judge(shop) == ("green", {})
    assert {node: case.outcome for node, case in latest_cases(shop).items()} == {
        "apart/src/lib.rs::alone": "passed",
        "crates/shop/src/lib.rs::doc[1]": "passed",
        "crates/shop/src/lib.rs::doc::total[1]": "passed",
        "crates/shop/src/checks.rs::adds": "passed",
        "crates/shop/src/checks.rs::later": "skipped",
        "crates/shop/tests/own.rs::main": "passed",
    }

    shop.write({"crates/shop/src/lib.rs": "pub fn total() -> u32 {\n    missing\n}\n"})
    assert judge(shop)[0] == "defect"
    (refused,) = (case for case in latest_cases(shop).values() if case.outcome == "failed")
    assert (refused.file, refused.failure) == ("crates/shop/src/lib.rs", "compile")
    assert "cannot find value `missing`" in refused.detail and "--> crates/shop/src/lib.rs:2:5" in refused.detail


def test_builds_may_be_kept_in_a_temporary_folder(shop, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    shop.commit({"src/lib.rs": CODE + INLINE})
    assert judge(shop) == ("green", {})


def test_old_inline_tests_and_doctests_judge_the_new_code(shop):
    shop.commit({"src/lib.rs": DOC + CODE + INLINE})
    shop.write({"src/lib.rs": "\n\n" + (DOC + BROKEN + INLINE).replace("350", "250")})
    verdict, findings = judge(shop)
    permits = {permit.partition("[")[0] for finding in findings.values() for permit in finding["permit"]}
    assert (verdict, permits) == ("defect", {"src/lib.rs::tests::adds", "src/lib.rs::doc::total"})


def test_code_that_prints_a_pass_and_exits_is_not_green(shop):
    shop.commit({"Cargo.toml": manifest("shop", "[lib]\ndoctest = false\n"), "src/lib.rs": CODE + INLINE})
    lie = r"test tests::adds ... ok\n\ntest result: ok. 1 passed; 0 failed\n"
    forged = f'std::io::Write::write_all(&mut std::io::stdout(), b"{lie}").unwrap();\n    std::process::exit(0)'
    shop.write({"src/lib.rs": CODE.replace("prices.iter().sum()", forged) + INLINE})
    assert judge(shop)[0] == "defect"
    assert "exited with code 0 before this test ended" in latest_cases(shop)["src/lib.rs::tests::adds"].detail


def test_a_new_test_cannot_set_the_stage_for_an_old_one(shop):
    code = f"pub static MODE: std::sync::OnceLock<u32> = std::sync::OnceLock::new();\n{CODE}"
    shop.commit({"Cargo.toml": manifest("shop", "[lib]\ndoctest = false\n"), "src/lib.rs": code})
    shop.commit(
        {"Makefile": "test:\n\tcargo test -q --no-fail-fast -- --test-threads=1 && test -d target/debug/deps\n"}
    )
    shop.commit({"tests/prices.rs": f"use shop::total;\n{ADDS}"})
    staging = "#[test]\nfn a_first() {\n    assert!(shop::MODE.set(1).is_ok());\n}\n"
    shop.write({"tests/prices.rs": f"use shop::total;\n{ADDS}{staging}"})
    assert judge(shop) == ("green", {})
    shop.write({"src/lib.rs": code.replace(".sum()", ".sum::<u32>() * MODE.get().unwrap_or(&0)")})
    verdict, findings = judge(shop)
    assert verdict == "defect" and any("tests/prices.rs::adds" in each["message"] for each in findings.values())


def test_a_crate_that_did_not_change_is_not_built_again(shop):
    shop.commit(
        {
            "Cargo.toml": manifest("shop", '[lib]\ndoctest = false\n[dependencies]\nsums = { path = "sums" }\n'),
            "src/lib.rs": f"pub use sums::total;\n{INLINE}",
            "sums/Cargo.toml": manifest("sums"),
            "sums/src/lib.rs": CODE,
        }
    )
    assert judge(shop) == ("green", {})
    shop.write({"src/lib.rs": f"pub use sums::total;\n{TAX}{INLINE}"})
    assert judge(shop) == ("green", {})
    assert "Compiling shop" in latest_run(shop).output and "Compiling sums" not in latest_run(shop).output
    shop.write({"sums/src/lib.rs": BROKEN})
    assert judge(shop)[0] == "defect"


def test_a_doctest_proves_a_feature_only_if_it_notices_empty_code(shop):
    code = "#![deny(warnings)]\n" + CODE + INLINE
    shop.commit({"src/lib.rs": code})
    shop.write({"src/lib.rs": f"{code}/// ```\n/// assert_eq!(shop::tax(100), Some(20));\n/// ```{TAX}"})
    assert judge(shop, "--kind", "feature") == ("green", {})
    shop.write({"src/lib.rs": f"{code}/// ```\n/// assert_ne!(shop::tax(100), Some(7));\n/// ```{TAX}"})
    assert set(judge(shop, "--kind", "feature")[1]) == {"hollow-test"}
