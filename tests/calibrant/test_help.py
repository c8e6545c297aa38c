from django.core.management import get_commands

from calibrant.management.listing import Program


def test_help_lists_each_command_once_under_its_job_and_djangos_apart(capsys):
    Program(["calibrant", "help"]).execute()
    ours, _, djangos = capsys.readouterr().out.partition("Django's own")
    listed = [line.split()[0] for line in ours.splitlines() if line.startswith("  ")]
    assert sorted(listed) == sorted(name for name, app in get_commands().items() if app == "calibrant")
    assert ours.index("Measure judges") < ours.index("  run ") < ours.index("Improve a judge")
    assert "migrate" in djangos.replace(",", " ").split()
