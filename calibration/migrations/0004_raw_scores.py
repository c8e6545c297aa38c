from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('calibration', '0003_chances_of_earlier_audits'),
    ]

    operations = [
        migrations.AddField(
            model_name='scoredverdict',
            name='raw_score',
            field=models.FloatField(help_text="On the judge's own scale, where it gives one.", null=True),
        ),
    ]
