"""Short ways to read what `validate` said."""


def validate(repo, *flags):
    ran = repo.run("validate", "--json", "--debug", *flags)
    assert ran.code == {"green": 0, "defect": 1, "blocked": 3}[ran.json["verdict"]]
    return ran.json


def verdict(repo, *flags):
    """The verdict, followed by the kind of each finding."""
    answer = validate(repo, *flags)
    return " ".join([answer["verdict"], *(finding["kind"] for finding in answer["findings"])])
