import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundwire.verdicts.languages.imports import added_imports, imports_in
from groundwire.verdicts.languages.modules import importing
from groundwire.verdicts.languages.patterns import imported_by, matching_lines, parses
from groundwire.verdicts.languages.syntax import GRAMMARS, parse

FILES = {"src/shop/__init__.py", "src/shop/core/__init__.py", "go.mod", "internal/web/web.go"}
PY, TS, RS = "src/shop/core/a.py", "src/shop/core/a.ts", "src/core/a.rs"


@pytest.mark.parametrize(
    ("module", "path", "text", "lines"),
    [
        ("shop.web", PY, "import os, shop.web.views as v\nfrom shop import (\n a,\n web as w)", [1, 2]),
        ("shop.web", PY, "from ..web import views\nfrom .. import web\nfrom . import web", [1, 2]),
        ("src/shop/web/", PY, "import shop.web\nfrom ..web import x\nimport shop.webbing", [1, 2]),
        ("shop.web", PY, "importlib.import_module('shop.web')\n__import__(name='shop.web.x')", [1, 2]),
        ("shop.web", PY, "import_module('.web', 'shop')\nimport_module('..web', __package__)", [1, 2]),
        ("shop.web", PY, "from importlib import import_module as load\nload('shop.web')", [2]),
        ("shop.web", PY, "# import shop.web\nx = 'import shop.web'\nimport shop\nimport other.shop.web", []),
        ("requests", PY, "from . import requests\nfrom .requests import get\nimport requests_mock", []),
        (
            "axios",
            TS,
            "import a from 'axios'\nexport * from 'axios/x'\nrequire('axios')\nimport(`axios`)",
            [1, 2, 3, 4],
        ),
        ("axios", "src/a.ts", "import './axios'\nimport 'axios-retry'\n// import 'axios'\nimport './axios/b'", []),
        ("fs", TS, "import fs = require('node:fs')\nimport type {A} from 'fs/promises'", [1, 2]),
        ("node:*", TS, "import 'node:test'\nrequire('fs/promises')\nimport 'node-fetch'\nimport './path'", [1, 2]),
        ("node:", PY, "import os", []),
        ("bun:*", TS, "import 'bun:sqlite'\nimport 'fs'\nimport 'bunyan'", [1]),
        ("npm:axios", TS, "import 'npm:axios'\nimport 'axios'", [1, 2]),
        ("shop/web", TS, "import '../web/v.js'\nimport '@/shop/web'\nimport '../webbing'", [1, 2]),
        ("shop.web", TS, "import {v} from '../web'", [1]),
        ("src/shop/web.ts", TS, "export {v} from '../web'", [1]),
        ("@scope/ui", "a.vue", "<p>import '@scope/ui'</p>\n<script setup>\nimport '@scope/ui/x'\n</script>", [3]),
        ("socket.io", TS, "import 'socket.io'\nimport 'socket.io-client'", [1]),
        ("net/http", "a.go", 'package a\nimport (\n h "net/http"\n// "net/http"\n "net"\n)', [3]),
        ("internal/web", "a.go", 'package a\nimport _ "example.com/shop/internal/web"', [2]),
        (
            "crate::web",
            RS,
            "use crate::{db, web::{self as w}};\npub use super::super::web::X;\nuse super::web;",
            [1, 2],
        ),
        ("crate::web", "src/a.rs", "mod t {\nuse super::web;\nuse super::super::web;\n}", [3]),
        ("async-std", RS, 'extern crate async_std as a;\nfn f() { println!("{}", async_std::x()); }', [1, 2]),
        ("log", RS, 'use crate::log;\n// use log;\nfn f() { println!("log::x()"); }', []),
        ("java.util.Date", "A.java", "import java.util.Date;\nclass A { java.util.Date d; }", [1, 2]),
        ("java.util.Date", "A.java", "import java.util.*;\nclass A { Date d; }", [1]),
        ("java.util.Date", "A.java", "import java.util.*;\nclass A { List d; /* Date */ }", []),
        ("a.web", "A.java", 'import static a.web.V.*;\nclass A { Object o = Class.forName("a.web.V"); }', [1, 2]),
        ("a.web", "A.java", "package a.web;\nimport a.webbing.V;", []),
        ("a.web", "A.kt", "import a.web.V as W\nimport a.`web`.*\nval v = a.web.V.f()", [1, 2, 3]),
    ],
)
def test_a_module_is_found_however_it_is_imported(module, path, text, lines):
    assert [found.line for found in importing(module, path, text, FILES)] == lines


def test_an_import_that_only_moves_is_not_added():
    added = added_imports("a.py", "import a\nfrom b import c", "from b import c, d\nimport a\nimport e")
    assert [found.module for found in added] == ["b", "e"]


@pytest.mark.parametrize(
    ("pattern", "path", "text", "lines"),
    [
        ("datetime.now($$$)", "a.py", "# datetime.now()\n'datetime.now()'\ndatetime.now(\n tz=None)", [3]),
        ("f($$$, shell=True, $$$)", "a.py", "f(a, shell=True)\nf(shell=True)\nf(a, shell=True, b=1)\nf(a)", [1, 2, 3]),
        ("shell=True", "a.py", "f(a, shell=True)\nf(shell=False)", [1]),
        ("except: $$$", "a.py", "try: a\nexcept: pass\ntry: a\nexcept E: pass", [2]),
        ("float", "a.py", "'float'\n#float\nx: float\nfloaty", [3]),
        ("open($A, 'w')", "a.py", "open(a, \"w\")\nopen(a, 'w')\nopen(a, 'r')", [1, 2]),
        ("any", "a.ts", "let x: any = 'any'\n'any'", [1]),
        ("$A.innerHTML = $B", "a.tsx", "a.b.innerHTML = c;\nx = a.innerHTML", [1]),
        ("console.log($$$)", "a.svelte", "<p>console.log(1)</p>\n<script>console.log(1)</script>", [2]),
        ("fmt.Println($$$)", "a.go", "package a\nfunc f() {\nfmt.Println(x)\nfmt.Println(x, y)\n}", [3, 4]),
        ("time.Now()", "a.go", "package a\nvar t = time.Now()", [2]),
        ("$A.unwrap()", "a.rs", 'fn f() { a.unwrap();\nprintln!("a.unwrap() {}", b.unwrap()); }', [1, 2]),
        ("dbg!($$$)", "a.rs", "fn f() { let x = dbg!(1); }", [1]),
        ("unsafe { $$$ }", "a.rs", "fn f() { unsafe { a(); b() } }", [1]),
        ("System.out", "A.java", "class A { void f() { System.out.println(1); } }", [1]),
        ("new Date($$$)", "A.java", "class A { Object d = new Date(); }", [1]),
        ("@Autowired", "A.java", "class A {\n@Autowired B b; }", [2]),
        ("catch (Exception $E) { $$$ }", "A.java", "class A { void f() { try {} catch (Exception e) { g(); } } }", [1]),
        ("$A!!", "A.kt", "fun f() { g(a!!) }", [1]),
        ("println($$$)", "A.kt", "fun f() { println(1) }", [1]),
        ("malloc($$$)", "a.c", "void f() { x = malloc(1); }", [1]),
        ("DateTime.Now", "A.cs", "class A { void F() { G(DateTime.Now); } }", [1]),
        ("eval($$$)", "a.php", "<?php eval(1);", [1]),
        ("Time.now", "a.rb", "x = Time.now", [1]),
        ("datetime.now($$$)", "a.py", "datetime.datetime.now()\nself.datetime.now()\nf().datetime.now()", [1]),
        ("datetime.datetime.now()", "a.py", "from datetime import datetime\ndatetime.now()", [2]),
        ("os.system($$$)", "a.py", "from os import system\nsystem(a)\nb.system(a)", [2]),
        ("os.system($$$)", "a.py", "import os\nfrom platform import system\nsystem()", []),
        ("os.environ", "a.py", "from os import environ\nenviron['a']\nself.environ", [1, 2]),
        ("request.user.save()", "a.py", "user.save()\nrequest.user.save()", [2]),
        ("eval($$$)", "a.py", "model.eval()\nself.eval()\nbuiltins.eval(a)", [3]),
        ("Optional[$T]", "a.py", "a: typing.Optional[int]\nb: typing.List[int]", [1]),
        ("eval($$$)", "a.js", "window.eval(a)\nredis.eval(a)", [1]),
        ("Instant::now()", "a.rs", "fn f() { std::time::Instant::now();\nMyInstant::now(); }", [1]),
        ("std::time::Instant::now()", "a.rs", "use tokio::time::Instant; // std\nfn f() { Instant::now(); }", []),
        ("println!($$$)", "a.rs", 'fn f() { std::println!("a");\neprintln!("a");\nprintln("a"); }', [1]),
        ("std::process::exit($A)", "a.rs", "fn f() { process::exit(1);\nexit(1);\nother::exit(1); }", [1]),
        ("std::process::exit($A)", "a.rs", "use std::process::exit;\nfn f() { exit(1); }", [2]),
        ("new Date($$$)", "A.java", "class A { Object d = new java.util.Date(),\ne = new a.Dates(); }", [1]),
        ("System.exit($A)", "A.java", "class A { void f() { java.lang.System.exit(1);\na.exit(1); } }", [1]),
        ("java.time.Instant.now()", "A.java", "import java.time.*;\nclass A { Object o = Instant.now(); }", [2]),
        ("DateTime.Now", "A.cs", "class A { void F() { G(System.DateTime.Now);\nG(a.Now); } }", [1]),
        ("print(...)", "a.py", "print('a')\nprint()\nself.print('a')", [1, 2]),
        ("f(..., shell=True)", "a.py", "f(a, b, shell=True)\nf(a)", [1]),
        ("print('...')", "a.py", "print('...')\nprint('a')", [1]),
        ("Callable[..., $T]", "a.py", "a: Callable[..., int]\nb: Callable[[int], int]", [1]),
        ("tuple[$T, ...]", "a.py", "a: tuple[int, ...]\nb: tuple[int, int]", [1]),
        ("eval($x)", "a.py", "eval('1')\nmodel.eval('1')", [1]),
        ("eval($x)", "a.php", "<?php eval($x);\neval('1');\nf($x);", [1, 2]),
        ("$el.html($text)", "a.js", "$el.html($text)\na.html(b)\na.text(b)", [1, 2]),
        ("this.$emit(...)", "a.js", "this.$emit(a)\nthis.save(a)", [1]),
        ("$http.get(...)", "a.js", "$http.get(a)\nmap.get(a)", [1]),
        ("except:", "a.py", "try: a\nexcept:\n  b\n  c\ntry: a\nexcept E:\n  b", [2]),
        ("except E:", "a.py", "try: a\nexcept E:\n  b\nexcept E as e:\n  b\nexcept F as e:\n  b\nexcept: b", [2, 4]),
        ("catch ($E)", "a.ts", "try {} catch (e) { g() }\np.catch(e)", [1]),
        ("catch (E $E)", "A.java", "class A { void f() { try {} catch (E e) { g(); }\ncatch (F e) {} } }", [1]),
        ("while True:", "a.py", "while True:\n  a\nwhile b:\n  a", [1]),
        ("assert!($COND)", "a.rs", "fn f() { assert!(x > 1);\nassert!(x);\nassert(x > 1); }", [1, 2]),
        ("assert_eq!($A, $B)", "a.rs", "fn f() { assert_eq!(x.pow(2), 4);\nassert_ne!(x.pow(2), 4); }", [1]),
        ("dbg!($A)", "a.rs", 'fn f() { dbg!(x.unwrap());\nprintln!("{}", dbg!(x));\ng("dbg!(x)"); }', [1, 2]),
        ("panic!($$$);", "a.rs", 'fn f() { match a { _ => panic!("a"), }\npanic!("b");\npanic("c"); }', [1, 2]),
        ("console.log($$$);", "a.ts", "f(() => console.log(1))\nconsole.log(2);\nconsole.warn(3);", [1, 2]),
        ("random.random()", "a.py", "np.random.random()\nrandom.random()", [2]),
        ("raise TimeoutError($$$)", "a.py", "raise redis.TimeoutError(1)\nraise TimeoutError(1)", [2]),
        ("new Map($$$)", "a.js", "new google.maps.Map(a)\nnew window.Map(a)", [2]),
        ("window.confirm($$$)", "a.js", "const confirm = useConfirm()\nconfirm(a)\nwindow.confirm(a)", [3]),
        ("window.confirm($$$)", "a.js", "confirm(a)", [1]),
        ("window.event", "a.js", "function f(event) { g(event.target) }", []),
        ("$store.commit($$$)", "a.js", "db.commit(a)\n$store.commit(a)", [2]),
        ("$anything", "a.js", "f(a)\nf($anything)", [2]),
        ("$request->all()", "a.php", "<?php $users->all();\n$request->all();", [2]),
        ("$stdout = $A", "a.rb", "x = 1\n$stdout = a", [2]),
        ("def $F($$$): ...", "a.py", "def f():\n  return 1\ndef g(): ...", [3]),
        ("os.path", "a.py", "import os.path\ndef f(path): return path\nos.path.join(a)", [3]),
        ("return;", "a.ts", "function f() { return;\nreturn 1; }", [1]),
        (".unwrap()", "a.rs", "fn f() { a.b().unwrap();\nunwrap();\na.unwrap_or(1); }", [1]),
        (".save(...)", "a.py", "a.save(1)\nsave(1)", [1]),
        ("fn $N($$$) -> Box<$T> { $$$ }", "a.rs", "pub fn f() -> Box<A> { a }\npub fn g() -> A { a }", [1]),
        ("_ = $F($$$)", "a.go", "package a\nfunc f() {\n_ = g()\n_, err = g()\n}", [3]),
    ],
)
def test_a_pattern_matches_code_only(pattern, path, text, lines):
    assert matching_lines(pattern, path, text) == lines


@pytest.mark.parametrize("pattern", ["foo(((", "a; b", "$$$", "", "now(", r"datetime\.now\(", "no floats for money"])
def test_what_is_no_code_does_not_parse(pattern):
    assert not parses(pattern, "python")
    assert not parses(pattern, "typescript")


@pytest.mark.parametrize(
    ("pattern", "path", "module"),
    [
        ('import "os"', "a.go", "os"),
        ("import os", "a.py", "os"),
        ("from typing import List", "a.py", "typing.List"),
        ("from os import $$$", "a.py", "os"),
        ("import $A from 'axios'", "a.ts", "axios"),
        ("use std::fs;", "a.rs", "std::fs"),
        ("import java.util.Date;", "A.java", "java.util.Date"),
        ("from os import *", "a.py", ""),
        ("import $A", "a.py", ""),
        ('import . "fmt"', "a.go", ""),
        ("export {$$$} from 'a'", "a.ts", ""),
        ("from . import $A", "a.py", ""),
        ("std::process::exit($A)", "a.rs", ""),
    ],
)
def test_a_pattern_that_is_an_import_names_its_module(pattern, path, module):
    assert imported_by(pattern, path) == module


def test_a_pattern_with_too_many_spellings_gives_up():
    text = "".join(f"m{n}.Client(m{n}.Config(m{n}.Mode.A))\n" for n in range(40))
    with pytest.raises(TimeoutError):
        matching_lines("Client(Config(Mode.A))", "a.py", text)


@pytest.mark.parametrize("grammar", GRAMMARS)
def test_ast_grep_knows_every_grammar_of_the_table(grammar):
    assert parse("a", grammar).text() == "a"


@given(
    st.lists(st.sampled_from([*"(){},.'\"\n é$%*", "$$$", "$A", "import ", "use ", "a", "::"]), max_size=8).map(
        "".join
    ),
    st.sampled_from(["a.py", "a.ts", "a.go", "a.rs", "a.java", "a.kt"]),
)
def test_any_text_is_read_and_its_lines_exist(text, path):
    lines = [*matching_lines(text, path, text), *(found.line for found in imports_in(path, text))]
    assert all(1 <= line <= text.count("\n") + 1 for line in lines)


def test_a_python_type_is_matched_as_an_annotation_and_as_a_value():
    code = "S = Optional[int]\ns: Optional[int]\ndef f(a: Optional[str]): ...\ndef g() -> list[Optional[S]]: ...\n"
    assert matching_lines("Optional[$T]", "a.py", code) == [1, 2, 3, 4]
