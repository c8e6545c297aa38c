import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('annotations', '0001_initial'),
        ('judging', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='GatePolicy',
            fields=[
                ('dataset', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='annotations.dataset')),
                ('settings', models.JSONField(help_text='A `calibration.policy.Policy`, with every default written out.')),
            ],
        ),
        migrations.CreateModel(
            name='Attempt',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('state', models.CharField(choices=[('reserved', 'Reserved'), ('passed', 'Passed'), ('not_passed', 'Not Passed'), ('cancelled', 'Cancelled')], default='reserved', max_length=12)),
                ('number', models.PositiveSmallIntegerField(help_text="Which of the split's attempts it holds.")),
                ('terms', models.JSONField(help_text='The policy, criteria and counts that were fixed when it was reserved.')),
                ('figures', models.JSONField(help_text='Sealed with its split, unless it passed.', null=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('decided_at', models.DateTimeField(null=True)),
                ('dataset', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='attempts', to='annotations.dataset')),
                ('requested_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('run', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='judging.run')),
                ('split', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='attempts', to='annotations.split')),
                ('version', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='attempts', to='judging.judgeversion')),
            ],
        ),
        migrations.CreateModel(
            name='AttemptItem',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('gold', models.PositiveSmallIntegerField()),
                ('level', models.PositiveSmallIntegerField(help_text='Null where the judge failed.', null=True)),
                ('attempt', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='items', to='calibration.attempt')),
                ('definition', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotations.definition')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='annotations.item')),
            ],
        ),
        migrations.CreateModel(
            name='DailySpending',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('day', models.DateField()),
                ('cost', models.FloatField(default=0.0)),
                ('items', models.PositiveIntegerField(default=0)),
                ('dataset', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='annotations.dataset')),
            ],
        ),
        migrations.CreateModel(
            name='ExamplePick',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('item', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='example_pick', to='annotations.item')),
            ],
        ),
        migrations.CreateModel(
            name='FailureMode',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=60)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('item', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='failure_modes', to='annotations.item')),
            ],
        ),
        migrations.CreateModel(
            name='ProductionSettings',
            fields=[
                ('dataset', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='annotations.dataset')),
                ('audit_share', models.FloatField(default=0.02, help_text='The share of scored items that people label.')),
                ('audit_daily_cap', models.PositiveIntegerField(default=20, help_text='The most items audited in a day.')),
                ('retention_days', models.PositiveIntegerField(default=30, help_text='How long other scored items are kept.')),
                ('daily_spending_cap', models.FloatField(default=100.0, help_text='US dollars; null for no cap.', null=True)),
            ],
            options={
                'constraints': [models.CheckConstraint(condition=models.Q(('audit_share__range', (0, 1))), name='audit_share_in_range')],
            },
        ),
        migrations.CreateModel(
            name='Promotion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('action', models.CharField(choices=[('approve', 'Approve'), ('reject', 'Reject'), ('roll_back', 'Roll Back'), ('withdraw', 'Withdraw')], max_length=10)),
                ('reason', models.TextField(blank=True)),
                ('self_approved', models.BooleanField(default=False)),
                ('changes_live', models.BooleanField(help_text='False for a rejection, and for a recorded judge that stays in reserve.')),
                ('context', models.JSONField(default=dict, help_text='The comparison and probes that stood beside the evidence.')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('attempt', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='promotions', to='calibration.attempt')),
                ('dataset', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='promotions', to='annotations.dataset')),
                ('lead', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='ScoreBatch',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('idempotency_key', models.CharField(blank=True, max_length=255)),
                ('request_hash', models.CharField(blank=True, max_length=64)),
                ('concurrency', models.PositiveSmallIntegerField(default=8)),
                ('production', models.BooleanField(default=True, help_text='False for a file that an engineer scores.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('finished_at', models.DateTimeField(null=True)),
                ('dataset', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='score_batches', to='annotations.dataset')),
                ('requested_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('version', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='judging.judgeversion')),
            ],
        ),
        migrations.CreateModel(
            name='ScoredItem',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('production', models.BooleanField(default=True, help_text='False for a file that an engineer scores.')),
                ('idempotency_key', models.CharField(blank=True, max_length=255)),
                ('request_hash', models.CharField(blank=True, max_length=64)),
                ('key', models.CharField(help_text='The `id` that the caller gave, or one from the content.', max_length=255)),
                ('picture', models.CharField(max_length=32)),
                ('images', models.JSONField(default=list)),
                ('content', models.JSONField(help_text='Null once the retention time has passed.', null=True)),
                ('pending', models.BooleanField(default=False)),
                ('lease_until', models.DateTimeField(help_text='Set while a process is scoring it.', null=True)),
                ('fault', models.CharField(blank=True, help_text='Why it has no score, such as `timeout`.', max_length=40)),
                ('fault_message', models.TextField(blank=True)),
                ('cost', models.FloatField(default=0.0, help_text='US dollars; null where the model is unpriced.', null=True)),
                ('seconds', models.FloatField(null=True)),
                ('reported_model', models.CharField(blank=True, max_length=200)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('audit_item', models.OneToOneField(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='scored', to='annotations.item')),
                ('batch', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='items', to='calibration.scorebatch')),
                ('calls', models.ManyToManyField(related_name='+', to='judging.call')),
                ('dataset', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='scored_items', to='annotations.dataset')),
                ('requested_by', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('version', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='judging.judgeversion')),
            ],
            options={
                'default_manager_name': 'objects',
            },
        ),
        migrations.CreateModel(
            name='ScoredVerdict',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('level', models.PositiveSmallIntegerField()),
                ('passed', models.BooleanField(help_text='Null with no pass line, or an untested one.', null=True)),
                ('calibrated', models.BooleanField(default=False)),
                ('explanation', models.TextField(blank=True, help_text="Emptied with the item's content.")),
                ('definition', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotations.definition')),
                ('member', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='judging.judgeversion')),
                ('scored', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='verdicts', to='calibration.scoreditem')),
            ],
        ),
        migrations.CreateModel(
            name='StatedPrice',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('per_thousand', models.FloatField(help_text='US dollars for 1,000 items.')),
                ('version', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='stated_price', to='judging.judgeversion')),
            ],
        ),
        migrations.CreateModel(
            name='Suggestion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('cost', models.FloatField(help_text='US dollars; null where the model is unpriced.', null=True)),
                ('reasoning', models.TextField(blank=True)),
                ('question', models.TextField()),
                ('descriptions', models.JSONField(help_text='One text for each level, possibly empty.')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('base', models.ForeignKey(help_text='The judge to try it on.', on_delete=django.db.models.deletion.CASCADE, related_name='+', to='judging.judgeversion')),
                ('call', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='judging.call')),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('criterion', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotations.criterion')),
                ('dataset', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='suggestions', to='annotations.dataset')),
                ('read_items', models.ManyToManyField(related_name='+', to='annotations.item')),
                ('saved_version', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='judging.judgeversion')),
                ('version', models.ForeignKey(help_text='Whose mistakes were read.', on_delete=django.db.models.deletion.CASCADE, related_name='+', to='judging.judgeversion')),
            ],
        ),
        migrations.CreateModel(
            name='Alarm',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('drift', 'Drift'), ('model_change', 'Model Change')], max_length=20)),
                ('subject', models.CharField(help_text="The criterion that drifted, or the model's new name.", max_length=200)),
                ('details', models.JSONField(default=dict)),
                ('raised_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('acknowledged_at', models.DateTimeField(help_text='The watch for drift starts again from here.', null=True)),
                ('reason', models.TextField(blank=True)),
                ('deliver_at', models.DateTimeField(help_text='When the webhook is next tried.', null=True)),
                ('delivery_tries', models.PositiveSmallIntegerField(default=0)),
                ('delivery_error', models.TextField(blank=True)),
                ('delivered_at', models.DateTimeField(null=True)),
                ('acknowledged_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('dataset', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='alarms', to='annotations.dataset')),
                ('version', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='judging.judgeversion')),
            ],
            options={
                'constraints': [models.UniqueConstraint(condition=models.Q(('acknowledged_at', None)), fields=('dataset', 'version', 'kind', 'subject'), name='one_open_alarm')],
            },
        ),
        migrations.AddConstraint(
            model_name='attempt',
            constraint=models.UniqueConstraint(condition=models.Q(('state', 'cancelled'), _negated=True), fields=('split', 'version'), name='one_attempt_per_version'),
        ),
        migrations.AddConstraint(
            model_name='attempt',
            constraint=models.UniqueConstraint(condition=models.Q(('state', 'cancelled'), _negated=True), fields=('split', 'number'), name='one_attempt_per_number'),
        ),
        migrations.AddConstraint(
            model_name='attempt',
            constraint=models.CheckConstraint(condition=models.Q(('number__range', (1, 3))), name='attempts_are_limited'),
        ),
        migrations.AddConstraint(
            model_name='dailyspending',
            constraint=models.UniqueConstraint(fields=('dataset', 'day'), name='one_spending_per_day'),
        ),
        migrations.AddConstraint(
            model_name='failuremode',
            constraint=models.UniqueConstraint(fields=('item', 'name'), name='failure_mode_once'),
        ),
        migrations.AddConstraint(
            model_name='scorebatch',
            constraint=models.UniqueConstraint(condition=models.Q(('idempotency_key', ''), _negated=True), fields=('dataset', 'requested_by', 'idempotency_key'), name='one_batch_per_key'),
        ),
        migrations.AddIndex(
            model_name='scoreditem',
            index=models.Index(fields=['dataset', 'created_at'], name='scored_by_time'),
        ),
        migrations.AddIndex(
            model_name='scoreditem',
            index=models.Index(fields=['batch', 'pending', 'id'], name='scored_by_batch'),
        ),
        migrations.AddIndex(
            model_name='scoreditem',
            index=models.Index(condition=models.Q(('lease_until__isnull', False)), fields=['lease_until'], name='being_scored'),
        ),
        migrations.AddIndex(
            model_name='scoreditem',
            index=models.Index(condition=models.Q(('content__isnull', False)), fields=['dataset', 'created_at'], name='scored_and_kept'),
        ),
        migrations.AddIndex(
            model_name='scoreditem',
            index=models.Index(condition=models.Q(('production', False)), fields=['request_hash'], name='scored_from_files'),
        ),
        migrations.AddConstraint(
            model_name='scoreditem',
            constraint=models.UniqueConstraint(condition=models.Q(('idempotency_key', ''), _negated=True), fields=('dataset', 'requested_by', 'idempotency_key'), name='one_scoring_per_key'),
        ),
        migrations.AddConstraint(
            model_name='statedprice',
            constraint=models.CheckConstraint(condition=models.Q(('per_thousand__gte', 0)), name='price_not_negative'),
        ),
    ]
