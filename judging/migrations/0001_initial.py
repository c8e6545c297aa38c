import django.db.models.deletion
import django.utils.timezone
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('annotations', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Batch',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('token', models.CharField(help_text='Random; it starts the id of each request.', max_length=32)),
                ('size', models.PositiveIntegerField(default=0, help_text='Requests in it, written just before they are sent.')),
                ('provider_id', models.CharField(blank=True, help_text='Empty until the provider has confirmed it.', max_length=200)),
                ('adopted', models.BooleanField(default=False, help_text="Its id was found in the provider's list after a crash.")),
                ('poll_at', models.DateTimeField()),
                ('lease_until', models.DateTimeField(help_text='Set while a worker is sending or collecting it.', null=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name='BlankScan',
            fields=[
                ('item', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='blank_scan', serialize=False, to='annotations.item')),
                ('engine', models.CharField(max_length=100)),
            ],
        ),
        migrations.CreateModel(
            name='DatasetChecks',
            fields=[
                ('dataset', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='annotations.dataset')),
                ('settings', models.JSONField(default=dict, help_text='What was stated of `judging.extraction.CheckSettings`.')),
                ('ocr', models.BooleanField(default=False, help_text='Read source text from the images of items that have none.')),
                ('reading_until', models.DateTimeField(help_text="Set while a worker is reading the dataset's images.", null=True)),
                ('ocr_error', models.TextField(blank=True, help_text='Why reading stopped, until it next succeeds.')),
            ],
        ),
        migrations.CreateModel(
            name='Pace',
            fields=[
                ('name', models.CharField(max_length=120, primary_key=True, serialize=False)),
                ('due', models.FloatField(help_text='Seconds since the epoch.')),
            ],
        ),
        migrations.CreateModel(
            name='Judge',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=100)),
                ('dataset', models.ForeignKey(help_text='Set for a recorded judge only.', null=True, on_delete=django.db.models.deletion.CASCADE, to='annotations.dataset')),
            ],
        ),
        migrations.CreateModel(
            name='JudgeVersion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('provider', models.CharField(max_length=40)),
                ('model', models.CharField(blank=True, max_length=200)),
                ('settings', models.JSONField(default=dict, help_text='The rest of its file, with every default written out.')),
                ('example_gold', models.JSONField(default=list, help_text='For each example, its item and its gold at the time.')),
                ('note', models.TextField(blank=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('author', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='versions', to='judging.judge')),
                ('rubric_version', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='judge_versions', to='annotations.rubricversion')),
                ('studied_items', models.ManyToManyField(help_text='Examples, and items read to draft it. Their pictures leave its figures.', related_name='+', to='annotations.item')),
            ],
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('trial', models.CharField(default='main', max_length=100)),
                ('probe', models.CharField(blank=True, help_text='How a control run alters each item.', max_length=20)),
                ('state', models.CharField(choices=[('running', 'Running'), ('paused', 'Paused'), ('finished', 'Finished'), ('cancelled', 'Cancelled')], default='running', max_length=10)),
                ('message', models.TextField(blank=True, help_text='Why it waits or has paused.')),
                ('waits_until', models.DateTimeField(help_text="When a running run's message stops being true.", null=True)),
                ('endpoint', models.CharField(blank=True, help_text='Runs on one endpoint share its limits.', max_length=100)),
                ('concurrency', models.PositiveSmallIntegerField(default=8)),
                ('batch', models.BooleanField(default=False, help_text="Whether it goes through the provider's batch API.")),
                ('estimate', models.FloatField(help_text='US dollars; null where the model is unpriced.', null=True)),
                ('cap', models.FloatField(null=True)),
                ('spent', models.FloatField(default=0.0)),
                ('judged', models.PositiveIntegerField(default=0, help_text='Items that it has judged itself.')),
                ('text_only', models.PositiveIntegerField(default=0, help_text='Its items that have no image.')),
                ('answered_at', models.DateTimeField(help_text='Its last verdict since it was started or resumed.', null=True)),
                ('tended_until', models.DateTimeField(help_text='Until then, the scheduler leaves it to its starter.', null=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('finished_at', models.DateTimeField(null=True)),
                ('dataset', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='annotations.dataset')),
                ('split', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='annotations.split')),
                ('started_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('version', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='judging.judgeversion')),
            ],
        ),
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('state', models.CharField(choices=[('waiting', 'Waiting'), ('working', 'Working'), ('batched', 'Batched'), ('answered', 'Answered'), ('failed', 'Failed')], default='waiting', max_length=10)),
                ('tries', models.PositiveIntegerField(default=0, help_text='Times claimed. It tells one holder from the next.')),
                ('lease_until', models.DateTimeField(null=True)),
                ('batch', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='jobs', to='judging.batch')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='annotations.item')),
                ('run', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='jobs', to='judging.run')),
            ],
        ),
        migrations.CreateModel(
            name='Call',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('judgement', models.UUIDField(db_index=True, default=uuid.uuid4, help_text='Shared by the calls that one look at one item took.')),
                ('purpose', models.CharField(choices=[('verdict', 'Verdict'), ('repair', 'Repair'), ('question', 'Question')], default='verdict', max_length=10)),
                ('batched', models.BooleanField(default=False, help_text='It went through a batch API, at half price.')),
                ('unused', models.BooleanField(default=False, help_text='Paid for before a fault; the next try starts from it.')),
                ('request', models.JSONField()),
                ('request_hash', models.CharField(max_length=64)),
                ('reply', models.JSONField(null=True)),
                ('steps', models.JSONField(default=list, help_text='The tools that the reply called, and what each gave back.')),
                ('error', models.TextField(blank=True)),
                ('reported_model', models.CharField(blank=True, max_length=200)),
                ('input_tokens', models.PositiveIntegerField(default=0, help_text='The part that no cache held.')),
                ('cache_write_tokens', models.PositiveIntegerField(default=0)),
                ('cache_read_tokens', models.PositiveIntegerField(default=0)),
                ('output_tokens', models.PositiveIntegerField(default=0)),
                ('cost', models.FloatField(help_text='US dollars; null where the model is unpriced.', null=True)),
                ('seconds', models.FloatField(null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('dataset', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='calls', to='annotations.dataset')),
                ('item', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='calls', to='annotations.item')),
                ('member', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='judging.judgeversion')),
                ('version', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='calls', to='judging.judgeversion')),
                ('run', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='calls', to='judging.run')),
            ],
        ),
        migrations.AddField(
            model_name='batch',
            name='run',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='batches', to='judging.run'),
        ),
        migrations.CreateModel(
            name='Verdict',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('trial', models.CharField(default='main', max_length=100)),
                ('level', models.PositiveSmallIntegerField(null=True)),
                ('explanation', models.TextField(blank=True)),
                ('failure', models.CharField(blank=True, help_text='Such as `unreadable`; `explanation` has more.', max_length=40)),
                ('input_hash', models.CharField(blank=True, max_length=64)),
                ('stale', models.BooleanField(default=False, help_text='The item has since gained something that this judge reads.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('call', models.ForeignKey(help_text='The last one.', null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='verdicts', to='judging.call')),
                ('definition', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotations.definition')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='verdicts', to='annotations.item')),
                ('member', models.ForeignKey(help_text='If routed.', null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='judging.judgeversion')),
                ('version', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='verdicts', to='judging.judgeversion')),
            ],
        ),
        migrations.AddConstraint(
            model_name='judge',
            constraint=models.UniqueConstraint(condition=models.Q(('dataset', None)), fields=('key',), name='one_judge_per_key'),
        ),
        migrations.AddConstraint(
            model_name='judge',
            constraint=models.UniqueConstraint(fields=('dataset', 'key'), name='one_recorded_judge_per_key'),
        ),
        migrations.AddConstraint(
            model_name='judgeversion',
            constraint=models.UniqueConstraint(fields=('judge', 'number'), name='one_judge_version'),
        ),
        migrations.AddConstraint(
            model_name='run',
            constraint=models.UniqueConstraint(condition=models.Q(('state__in', ['running', 'paused'])), fields=('version', 'split', 'trial'), name='one_unfinished_run'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['run', 'state', 'tries', 'id'], name='jobs_in_turn'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('lease_until__isnull', False)), fields=['lease_until'], name='leased_jobs'),
        ),
        migrations.AddConstraint(
            model_name='job',
            constraint=models.UniqueConstraint(fields=('run', 'item'), name='one_job_per_item'),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(fields=['dataset', 'created_at'], name='calls_by_time'),
        ),
        migrations.AddConstraint(
            model_name='verdict',
            constraint=models.UniqueConstraint(fields=('version', 'trial', 'definition', 'item'), name='one_verdict'),
        ),
        migrations.AddConstraint(
            model_name='verdict',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('failure', ''), ('level__isnull', False)), models.Q(('level__isnull', True), models.Q(('failure', ''), _negated=True)), _connector='OR'), name='value_or_failure'),
        ),
    ]
