from django.core.management import call_command


def test_migrations_match_the_models(db):
    assert call_command("makemigrations", "--check", "--dry-run") is None


def test_the_api_describes_itself(team, api):
    schema = api(team.ana).get("schema").json()
    assert "post" in schema["paths"]["/api/v1/datasets/{d}/next"]
