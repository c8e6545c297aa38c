from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('judging', '0005_trying_claims'),
    ]

    operations = [
        migrations.AddField(
            model_name='verdict',
            name='raw_score',
            field=models.FloatField(help_text="On the judge's own scale, where it gives one.", null=True),
        ),
    ]
