import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Item',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(help_text='The `id` of files and the API.', max_length=255)),
                ('picture', models.CharField(help_text='Hash of the first image, or of the text where there is none.', max_length=32)),
                ('content_hash', models.CharField(help_text='Hash of all that a supplement cannot change.', max_length=32)),
                ('position', models.IntegerField(help_text='A shuffled place in the queue, so that any part is a random sample.')),
                ('pilot', models.BooleanField(default=False)),
                ('hand_picked', models.BooleanField(default=False, help_text='Put in development on purpose, not by its hash.')),
                ('images', models.JSONField(default=list, help_text='Stored image names, in order.')),
                ('instruction', models.TextField(blank=True)),
                ('output', models.TextField(blank=True)),
                ('context', models.TextField(blank=True)),
                ('reference', models.TextField(blank=True)),
                ('source_text', models.TextField(blank=True)),
                ('source_text_origin', models.CharField(blank=True, help_text='What read it, unless a file gave it.', max_length=100)),
                ('environment_state', models.TextField(blank=True)),
                ('metadata', models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name='Dataset',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, unique=True)),
                ('description', models.TextField(blank=True)),
                ('overlap', models.PositiveSmallIntegerField(default=2)),
                ('sealed_share', models.FloatField(default=0.5)),
                ('show_reference', models.BooleanField(default=True, help_text="Whether labellers see an item's reference.")),
                ('restricted', models.BooleanField(default=False, help_text='Open to members and leads only.')),
                ('simulated', models.BooleanField(default=False, help_text='Its labels were generated, and every page says so.')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('settled_at', models.DateTimeField(help_text='The first label, verdict or export; items then stay put.', null=True)),
                ('archived_at', models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Definition',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=100)),
                ('number', models.PositiveIntegerField(help_text='The `definition` that the rubric declares.')),
                ('scale', models.CharField(choices=[('binary', 'Binary'), ('ordinal', 'Ordinal'), ('nominal', 'Nominal')], max_length=10)),
                ('levels', models.JSONField(help_text='The values as text, in order.')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name='Import',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('published_at', models.DateTimeField(help_text='From here on it is finished after a crash, not undone.', null=True)),
                ('finished_at', models.DateTimeField(null=True)),
                ('name', models.CharField(blank=True, help_text='Of the file.', max_length=255)),
                ('made_dataset', models.BooleanField(default=False)),
                ('summary', models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name='Rubric',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=100, unique=True)),
            ],
        ),
        migrations.CreateModel(
            name='User',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('password', models.CharField(max_length=128, verbose_name='password')),
                ('last_login', models.DateTimeField(blank=True, null=True, verbose_name='last login')),
                ('username', models.CharField(max_length=150, unique=True)),
                ('role', models.CharField(choices=[('service', 'Service'), ('annotator', 'Annotator'), ('engineer', 'Engineer'), ('lead', 'Lead')], default='annotator', max_length=12)),
                ('is_active', models.BooleanField(default=True)),
                ('may_adjudicate', models.BooleanField(default=False, help_text='For annotators; engineers and leads always may.')),
                ('imported', models.BooleanField(default=False, help_text='A name from a labels file, unable to sign in.')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('linked_to', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='imported_names', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='CorrectedOutput',
            fields=[
                ('item', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='corrected_output', serialize=False, to='annotations.item')),
                ('state', models.CharField(choices=[('agreed', 'Agreed'), ('adjudicated', 'Adjudicated'), ('disputed', 'Disputed')], max_length=12)),
                ('changes', models.JSONField(help_text='The changes that are settled.')),
            ],
        ),
        migrations.CreateModel(
            name='Opening',
            fields=[
                ('item', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, serialize=False, to='annotations.item')),
                ('lane', models.TextField()),
                ('position', models.IntegerField()),
            ],
        ),
        migrations.CreateModel(
            name='Correction',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('status', models.CharField(choices=[('proposal', 'Proposal'), ('ruling', 'Ruling'), ('revised', 'Revised'), ('replaced', 'Replaced'), ('kept', 'Kept')], max_length=8)),
                ('changes', models.JSONField(help_text='Typed values by JSON Pointer. Empty where every field was found right.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='corrections', to='annotations.item')),
                ('person', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.AddField(
            model_name='item',
            name='dataset',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='items', to='annotations.dataset'),
        ),
        migrations.AddField(
            model_name='dataset',
            name='created_by',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='dataset',
            name='members',
            field=models.ManyToManyField(related_name='memberships', to=settings.AUTH_USER_MODEL),
        ),
        migrations.CreateModel(
            name='AuditEvent',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('action', models.CharField(help_text='Dotted, such as `gate.requested`.', max_length=60)),
                ('dataset_name', models.CharField(blank=True, max_length=100)),
                ('data', models.JSONField(default=dict)),
                ('actor', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('dataset', models.ForeignKey(db_constraint=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='annotations.dataset')),
            ],
        ),
        migrations.CreateModel(
            name='Assignment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('definitions', models.JSONField(help_text='Ids of the definitions asked.')),
                ('state', models.CharField(choices=[('held', 'Held'), ('done', 'Done'), ('skipped', 'Skipped'), ('lapsed', 'Lapsed')], default='held', max_length=8)),
                ('revision', models.PositiveIntegerField(default=0, help_text='How many answers it has had.')),
                ('taken_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('expires_at', models.DateTimeField()),
                ('finished_at', models.DateTimeField(null=True)),
                ('seconds', models.FloatField(help_text='Time spent on the first answer.', null=True)),
                ('hard_reason', models.TextField(blank=True)),
                ('person', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='assignments', to=settings.AUTH_USER_MODEL)),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='assignments', to='annotations.item')),
                ('dataset', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='assignments', to='annotations.dataset')),
            ],
        ),
        migrations.CreateModel(
            name='Adjudication',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('value', 'Value'), ('exclusion', 'Exclusion'), ('referral', 'Referral')], max_length=10)),
                ('level', models.PositiveSmallIntegerField(null=True)),
                ('previous_level', models.PositiveSmallIntegerField(help_text='Gold just before this ruling.', null=True)),
                ('reason', models.TextField(blank=True)),
                ('third_person', models.BooleanField(default=True, help_text='False where a lead ruled on their own label.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('person', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='adjudications', to='annotations.item')),
                ('definition', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotations.definition')),
            ],
        ),
        migrations.CreateModel(
            name='Exposure',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('seen_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('verdict_seen_at', models.DateTimeField(help_text="When they first saw a judge's verdict on it.", null=True)),
                ('item', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='exposures', to='annotations.item')),
                ('person', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Gold',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('state', models.CharField(choices=[('provisional', 'Provisional'), ('agreed', 'Agreed'), ('derived', 'Derived'), ('adjudicated', 'Adjudicated'), ('waiting', 'Waiting'), ('disputed', 'Disputed'), ('excluded', 'Excluded')], max_length=12)),
                ('level', models.PositiveSmallIntegerField(null=True)),
                ('votes', models.PositiveIntegerField()),
                ('complete', models.BooleanField(help_text='It has the full overlap, or a ruling.')),
                ('changed_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('definition', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotations.definition')),
                ('item', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='gold', to='annotations.item')),
            ],
        ),
        migrations.AddField(
            model_name='item',
            name='batch',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='annotations.import'),
        ),
        migrations.AddField(
            model_name='import',
            name='created_by',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='import',
            name='dataset',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='imports', to='annotations.dataset'),
        ),
        migrations.CreateModel(
            name='ImportPart',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=12)),
                ('rows', models.JSONField()),
                ('batch', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='parts', to='annotations.import')),
            ],
        ),
        migrations.CreateModel(
            name='Invitation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.CharField(max_length=64, unique=True)),
                ('role', models.CharField(choices=[('service', 'Service'), ('annotator', 'Annotator'), ('engineer', 'Engineer'), ('lead', 'Lead')], max_length=12)),
                ('first_lead', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('expires_at', models.DateTimeField()),
                ('used_at', models.DateTimeField(null=True)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Label',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('level', models.PositiveSmallIntegerField(help_text="Null for 'cannot be judged'.", null=True)),
                ('note', models.TextField(blank=True)),
                ('status', models.CharField(choices=[('vote', 'Vote'), ('spare', 'Spare'), ('aside', 'Aside'), ('revised', 'Revised'), ('kept', 'Kept')], max_length=8)),
                ('slot', models.PositiveIntegerField(null=True)),
                ('revision', models.PositiveIntegerField(default=1)),
                ('blind', models.BooleanField(default=True, help_text='False for an imported label that began as a prediction.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('assignment', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='labels', to='annotations.assignment')),
                ('definition', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotations.definition')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='labels', to='annotations.item')),
                ('person', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='labels', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.AddField(
            model_name='definition',
            name='rubric',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='definitions', to='annotations.rubric'),
        ),
        migrations.CreateModel(
            name='RubricVersion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('note', models.TextField(blank=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('author', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('rubric', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='versions', to='annotations.rubric')),
            ],
        ),
        migrations.AddField(
            model_name='import',
            name='rubric_version',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotations.rubricversion'),
        ),
        migrations.AddField(
            model_name='dataset',
            name='rubric_version',
            field=models.ForeignKey(help_text='The version that people label under.', on_delete=django.db.models.deletion.PROTECT, to='annotations.rubricversion'),
        ),
        migrations.CreateModel(
            name='Criterion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('position', models.PositiveSmallIntegerField()),
                ('question', models.TextField()),
                ('descriptions', models.JSONField(help_text='One text for each level, possibly empty.')),
                ('pass_level', models.PositiveSmallIntegerField(help_text='The lowest level that passes.', null=True)),
                ('use_reference', models.BooleanField(default=True)),
                ('definition', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='criteria', to='annotations.definition')),
                ('version', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to='annotations.rubricversion')),
            ],
        ),
        migrations.AddField(
            model_name='assignment',
            name='rubric_version',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotations.rubricversion'),
        ),
        migrations.CreateModel(
            name='SetAside',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('reason', models.TextField(blank=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('dataset', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='set_aside', to='annotations.dataset')),
                ('person', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='SignInTry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(help_text='A hash, since people type passwords into the name field.', max_length=64)),
                ('address', models.CharField(max_length=64)),
                ('created_at', models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
            ],
            options={
                'indexes': [models.Index(fields=['name'], name='tries_by_name')],
            },
        ),
        migrations.CreateModel(
            name='Split',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('development', 'Development'), ('sealed', 'Sealed'), ('audit', 'Audit')], max_length=12)),
                ('number', models.PositiveIntegerField(default=1)),
                ('frozen_at', models.DateTimeField(null=True)),
                ('frozen_definitions', models.JSONField(default=list, help_text='Ids of the definitions whose labels are frozen.')),
                ('retired_at', models.DateTimeField(null=True)),
                ('dataset', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='splits', to='annotations.dataset')),
            ],
        ),
        migrations.AddField(
            model_name='item',
            name='split',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='items', to='annotations.split'),
        ),
        migrations.CreateModel(
            name='Supplement',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('field', models.CharField(max_length=20)),
                ('origin', models.CharField(blank=True, max_length=100)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='supplements', to='annotations.item')),
            ],
        ),
        migrations.CreateModel(
            name='Token',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('digest', models.CharField(max_length=64, unique=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('revoked_at', models.DateTimeField(null=True)),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tokens', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Upload',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('name', models.CharField(max_length=255)),
                ('path', models.CharField(help_text='Where the file is in storage.', max_length=100)),
                ('options', models.JSONField(default=dict)),
                ('state', models.CharField(choices=[('ready', 'Ready'), ('queued', 'Queued'), ('running', 'Running'), ('checked', 'Checked'), ('failed', 'Failed'), ('done', 'Done')], default='ready', max_length=8)),
                ('tries', models.PositiveSmallIntegerField(default=0)),
                ('step', models.CharField(blank=True, max_length=40)),
                ('done', models.PositiveIntegerField(default=0)),
                ('total', models.PositiveIntegerField(help_text='Unknown while the file is being read.', null=True)),
                ('result', models.JSONField(default=dict, help_text='The summary, or the error with its problems.')),
                ('created_by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('dataset', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='uploads', to='annotations.dataset')),
            ],
        ),
        migrations.AddConstraint(
            model_name='user',
            constraint=models.UniqueConstraint(django.db.models.functions.text.Lower('username'), name='one_name_in_any_case'),
        ),
        migrations.AddIndex(
            model_name='correctedoutput',
            index=models.Index(condition=models.Q(('state', 'disputed')), fields=['item'], name='field_disputes'),
        ),
        migrations.AddField(
            model_name='opening',
            name='dataset',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='annotations.dataset'),
        ),
        migrations.AddConstraint(
            model_name='exposure',
            constraint=models.UniqueConstraint(fields=('item', 'person'), name='one_exposure'),
        ),
        migrations.AddIndex(
            model_name='gold',
            index=models.Index(condition=models.Q(('state', 'disputed')), fields=['definition', 'item'], name='disputes'),
        ),
        migrations.AddConstraint(
            model_name='gold',
            constraint=models.UniqueConstraint(fields=('item', 'definition'), name='one_gold'),
        ),
        migrations.AddConstraint(
            model_name='label',
            constraint=models.UniqueConstraint(condition=models.Q(('status', 'vote')), fields=('item', 'definition', 'slot'), name='one_label_per_slot'),
        ),
        migrations.AddConstraint(
            model_name='label',
            constraint=models.UniqueConstraint(condition=models.Q(('status__in', ['vote', 'spare', 'aside'])), fields=('item', 'definition', 'person'), name='one_label_per_person'),
        ),
        migrations.AddConstraint(
            model_name='label',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('slot__isnull', False), ('status', 'vote')), models.Q(models.Q(('status', 'vote'), _negated=True), ('slot__isnull', True)), _connector='OR'), name='votes_fill_slots'),
        ),
        migrations.AddConstraint(
            model_name='rubricversion',
            constraint=models.UniqueConstraint(fields=('rubric', 'number'), name='one_rubric_version'),
        ),
        migrations.AddConstraint(
            model_name='dataset',
            constraint=models.CheckConstraint(condition=models.Q(('overlap__range', (1, 9))), name='overlap_in_range'),
        ),
        migrations.AddConstraint(
            model_name='dataset',
            constraint=models.CheckConstraint(condition=models.Q(('sealed_share__range', (0, 1))), name='sealed_share_in_range'),
        ),
        migrations.AddConstraint(
            model_name='criterion',
            constraint=models.UniqueConstraint(fields=('version', 'definition'), name='one_wording_per_version'),
        ),
        migrations.AddIndex(
            model_name='assignment',
            index=models.Index(fields=['dataset', 'state', 'person', 'finished_at'], name='assignments_by_state'),
        ),
        migrations.AddConstraint(
            model_name='assignment',
            constraint=models.UniqueConstraint(condition=models.Q(('state', 'held')), fields=('item', 'person'), name='one_lease_per_person'),
        ),
        migrations.AddConstraint(
            model_name='setaside',
            constraint=models.UniqueConstraint(fields=('dataset', 'person'), name='set_aside_once'),
        ),
        migrations.AddConstraint(
            model_name='split',
            constraint=models.UniqueConstraint(condition=models.Q(('retired_at', None)), fields=('dataset', 'kind'), name='one_present_split'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(fields=['dataset', 'picture'], name='items_by_picture'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(condition=models.Q(('pilot', True)), fields=['dataset'], name='pilot_items'),
        ),
        migrations.AddConstraint(
            model_name='item',
            constraint=models.UniqueConstraint(fields=('dataset', 'key'), name='one_item_per_id'),
        ),
        migrations.AddConstraint(
            model_name='supplement',
            constraint=models.UniqueConstraint(fields=('item', 'field'), name='supplemented_once'),
        ),
        migrations.AddIndex(
            model_name='opening',
            index=models.Index(fields=['dataset', 'lane', 'position'], name='queue_order'),
        ),
    ]
