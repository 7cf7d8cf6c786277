import uuid
from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone
from pydantic import TypeAdapter

from dialogue import behaviour, responder
from dialogue.acts import ActHypothesis, Action, Acts, TextHypothesis, top_acts
from dialogue.pipeline.full_acts import SystemTurn
from dialogue.pipeline.state import PastTurn, State
from dialogue.pipeline.trace import Trace
from dialogue.pipeline.unheard import as_heard
from trial_site.studies.models import Learner, Participant, StudyArm, Task

_STATE, _HYPOTHESES = TypeAdapter(State), TypeAdapter(list[ActHypothesis])
_ACTS: TypeAdapter[Acts] = TypeAdapter(Acts)
_SYSTEM_TURN = TypeAdapter(SystemTurn)


class EndReason(models.TextChoices):
    HUNG_UP = "hung_up", "The caller hung up"
    GOODBYE = "goodbye", "The system said goodbye"
    TURN_LIMIT = "turn_limit", "The call reached its limit of turns"
    TIME_LIMIT = "time_limit", "The call reached its limit of time"
    PAGE_CLOSED = "page_closed", "The caller closed the page"
    CALLER_SILENT = "caller_silent", "The caller fell silent"
    ARM_FAILURE = "arm_failure", "The system under test failed"
    MICROPHONE = "microphone", "The microphone failed"
    CONNECTION = "connection", "The connection or the server was lost"
    SERVER_ERROR = "server_error", "The server failed"
    OUTAGE = "outage", "A service that the system needs was down"
    UPGRADE = "upgrade", "The system was upgraded"


# These say nothing about the policy, so they teach nothing.
FAULTS = (
    EndReason.MICROPHONE,
    EndReason.CONNECTION,
    EndReason.SERVER_ERROR,
    EndReason.OUTAGE,
    EndReason.UPGRADE,
)


class Stage(models.TextChoices):
    OPEN = "open", "In progress"
    ENDED = "ended", "To be judged"
    JUDGED = "judged", "To be learned"
    LEARNED = "learned", "Learned"
    SET_ASIDE = "set_aside", "Set aside"
    EVALUATED = "evaluated", "Judged, for evaluation only"
    # It counts against its arm, and is neither judged, rated nor learned from.
    FAILED = "failed", "Failed"
    # A fault, or a call in which the caller said nothing.
    UNUSED = "unused", "Not counted"


RATED_STAGES = (Stage.ENDED, Stage.JUDGED, Stage.LEARNED, Stage.SET_ASIDE, Stage.EVALUATED)
COUNTED_STAGES = (*RATED_STAGES, Stage.FAILED)


class Call(models.Model):
    """One dialogue. Its row is also the work item for judging and learning."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    participant = models.ForeignKey(Participant, models.PROTECT, related_name="calls")
    task = models.ForeignKey(Task, models.PROTECT, related_name="calls")
    learner = models.ForeignKey(Learner, models.PROTECT, related_name="calls")
    policy_version = models.PositiveIntegerField()
    # How many calls that version had learned from.
    policy_calls = models.PositiveIntegerField(default=0)
    # Of the code that made it; see `dialogue.behaviour`.
    behaviour_version = models.PositiveSmallIntegerField()
    # Made on a frozen policy that does not explore.
    evaluation = models.BooleanField(default=False)
    # The cores that it is expected to keep busy.
    load = models.FloatField(default=0)
    greeting = models.TextField()
    # The share of it that was played, if it was interrupted.
    greeting_played = models.FloatField(null=True)
    stage = models.CharField(max_length=20, choices=Stage, default=Stage.OPEN, db_index=True)
    started_at = models.DateTimeField(default=timezone.now, db_index=True)

    # The one socket that may add turns, and when the caller was last known to be there.
    connection = models.CharField(max_length=100, blank=True)
    last_seen_at = models.DateTimeField(default=timezone.now)
    # While the call is open, this is how it will end unless it is resumed.
    end_reason = models.CharField(max_length=20, choices=EndReason, default=EndReason.CONNECTION)
    ended_at = models.DateTimeField(null=True)
    turn_count = models.PositiveSmallIntegerField(default=0)
    typed_turns = models.PositiveSmallIntegerField(default=0)
    # Null for a call from before that was recorded.
    cut_replies = models.PositiveSmallIntegerField(null=True)
    # The `Score` that stands, and what made it, such as "note/1". Null and blank without a task.
    objective_success = models.BooleanField(null=True)
    scorer = models.CharField(max_length=50, blank=True)
    # Counted by the scorer "text", which 0.3.0 had for agents. Null for every other call.
    untrue_statements = models.PositiveSmallIntegerField(null=True)
    invented_names = models.PositiveSmallIntegerField(null=True)
    # The mean of its turns' times to reply.
    reply_secs = models.FloatField(null=True)
    # Its microphone gives pure silence between turns, which is then no sign of a fault.
    noise_gate = models.BooleanField(default=False)
    # Its arm hears for itself, so it has no turns yet, and a voice was heard at the microphone.
    caller_spoke = models.BooleanField(default=False)
    # Whether it counts towards pay.
    credited = models.BooleanField(default=False)
    # Its place among its worker's credited calls, from 1. Null for other calls, and for early ones.
    credit_number = models.PositiveIntegerField(null=True)

    # Two reasons to put the question besides the arm's own. Neither makes a rating train.
    spot_check = models.BooleanField(default=False)
    timed_out = models.BooleanField(default=False)
    # Where a note came first. Otherwise the question's time runs from the call's end.
    question_shown_at = models.DateTimeField(null=True)

    failures = models.PositiveSmallIntegerField(default=0)
    last_error = models.TextField(blank=True)
    # How a part ended the call. The detail may quote the caller, so no export has it.
    part_error = models.TextField(blank=True)
    part_error_detail = models.TextField(blank=True)

    class Meta:
        ordering = ["-started_at"]
        indexes = [
            models.Index(fields=["learner", "evaluation", "stage"]),
            # With these, the dashboard counts a large study's calls without reading them.
            models.Index(fields=["learner", "end_reason", "stage", "behaviour_version"]),
            models.Index(fields=["learner", "ended_at", "started_at"]),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["participant"], condition=Q(stage=Stage.OPEN), name="one_open_call_each"
            ),
            models.CheckConstraint(
                condition=Q(stage=Stage.OPEN, ended_at=None)
                | (~Q(stage=Stage.OPEN) & Q(ended_at__isnull=False)),
                name="ended_calls_have_an_end",
            ),
            models.CheckConstraint(
                condition=~Q(stage__in=COUNTED_STAGES, end_reason__in=FAULTS),
                name="faults_never_count",
            ),
        ]

    def __str__(self) -> str:
        return f"call {str(self.id)[:8]}"

    @property
    def is_fault(self) -> bool:
        return self.stage != Stage.OPEN and self.end_reason in FAULTS

    @property
    def is_outdated(self) -> bool:
        """It began on another behaviour than this code's, so it cannot go on."""
        return self.behaviour_version != behaviour.VERSION

    def audio_folder(self, study_id: int) -> str:
        return f"audio/{study_id}/{self.pk}"


def questions_expired_before() -> datetime:
    """A question that was put before this can no longer be answered."""
    return timezone.now() - timedelta(seconds=settings.QUESTION_SECS)


def question_is_over() -> Q:
    """Nothing waits for its answer. One that a note has held up may yet be shown."""
    before = questions_expired_before()
    return Q(ended_at__lt=before) & (Q(question_shown_at=None) | Q(question_shown_at__lt=before))


def ready_to_learn() -> Q:
    """Judged calls that wait for no answer."""
    settled = Q(verdict__asked=False) | Q(rating__isnull=False) | question_is_over()
    return Q(stage=Stage.JUDGED) & settled


def backlog(calls: "models.QuerySet[Call]") -> "models.QuerySet[Call]":
    """Those that could be judged or learned now."""
    # Filtering by stage first is much the quicker way in a large study.
    unfinished = calls.filter(stage__in=(Stage.ENDED, Stage.JUDGED))
    return unfinished.filter(Q(stage=Stage.ENDED) | ready_to_learn())


def backlog_secs(calls: "models.QuerySet[Call]") -> float:
    """How long the oldest call of the backlog has been ready."""
    pending = backlog(calls).order_by("ended_at")
    columns = ("ended_at", "question_shown_at", "rating__created_at", "verdict__asked")
    ended_at, shown_at, rated_at, asked = pending.values_list(*columns).first() or [None] * 4
    if not ended_at:
        return 0.0
    expired_at = (shown_at or ended_at) + timedelta(seconds=settings.QUESTION_SECS)
    return (timezone.now() - ((rated_at or expired_at) if asked else ended_at)).total_seconds()


def no_acts() -> dict[str, list[object]]:
    return {"acts": []}


class Turn(models.Model):
    call = models.ForeignKey(Call, models.PROTECT, related_name="turns")
    number = models.PositiveSmallIntegerField()
    created_at = models.DateTimeField(default=timezone.now)
    typed = models.BooleanField()
    audio = models.CharField(max_length=200, blank=True)
    heard = models.JSONField()
    reply = models.TextField()
    speech = models.TextField()
    # Why an agent's reply is not whole: "cap" for our limit, "length" for its endpoint's.
    reply_cut = models.CharField(max_length=10, blank=True, default="")
    timings = models.JSONField()

    # The pipeline's trace. These three it adds wherever it follows the caller,
    caller_acts = models.JSONField(default=list)
    state = models.JSONField(default=dict)
    reward_features = models.JSONField(default=list)
    # and these where it also answers.
    action = models.CharField(max_length=200, blank=True)
    # The actions that the mask allowed, and how likely the policy was to choose this one.
    allowed = models.JSONField(default=list)
    probability = models.FloatField(null=True)
    q_mean = models.FloatField(null=True)
    q_deviation = models.FloatField(null=True)
    system_turn = models.JSONField(default=no_acts)
    policy_features = models.JSONField(default=list)

    # The system began to answer, the caller went on, and this turn holds both parts.
    cut_short = models.BooleanField(default=False)
    ran_to_limit = models.BooleanField(default=False)
    # Of the caller's voice and of their room, in dBFS.
    voice_level = models.FloatField(null=True)
    room_level = models.FloatField(null=True)
    # If the reply was interrupted: the share of it that was played, and the slots that were not.
    reply_played = models.FloatField(null=True)
    unheard = models.JSONField(default=list)

    # A researcher's corrections. What was recognised and decoded stays as it was.
    transcription = models.TextField(null=True)  # noqa: DJ001 (empty means that nothing was said)
    corrected_acts = models.JSONField(null=True)
    # An admin has erased its words and its recording.
    redacted = models.BooleanField(default=False)

    class Meta:
        ordering = ["number"]
        indexes = [
            models.Index(
                fields=["call"], condition=Q(transcription__isnull=False), name="corrected"
            ),
            # A turn's row is large, and this is all of it that the dashboard sums.
            models.Index(
                fields=[
                    "call",
                    "voice_level",
                    "room_level",
                    "cut_short",
                    "ran_to_limit",
                    "reply_played",
                ],
                condition=Q(voice_level__isnull=False),
                name="how_turns_were_heard",
            ),
        ]
        constraints = [
            models.UniqueConstraint(fields=["call", "number"], name="one_turn_by_number")
        ]

    def __str__(self) -> str:
        return f"{self.call} turn {self.number}"

    @property
    def said(self) -> str:
        return self.heard[0]["text"] if self.heard else ""

    def next_state(self) -> State:
        """PostgreSQL keeps no order of keys, and a belief lists its likeliest value first."""
        state = _STATE.validate_python(self.state)
        for slot, goal in state.belief.goals.items():
            state.belief.goals[slot] = dict(sorted(goal.items(), key=lambda item: -item[1]))
        return state

    def hypotheses(self) -> tuple[TextHypothesis, ...]:
        return tuple(TextHypothesis(**each) for each in self.heard)

    def understood(self) -> list[ActHypothesis]:
        return _HYPOTHESES.validate_python(self.caller_acts)

    def correction(self) -> Acts | None:
        return None if self.corrected_acts is None else _ACTS.validate_python(self.corrected_acts)

    def system_acts(self) -> Acts:
        return _ACTS.validate_python(self.system_turn["acts"])

    def as_past(self) -> PastTurn:
        acts, action = top_acts(self.understood()), self.chosen()
        return PastTurn(self.said, acts, action, self.system_acts(), self.reply)

    def chosen(self) -> Action | None:
        return Action.parse(self.action) if self.action else None

    def as_event(self) -> responder.Turn:
        reply = responder.Reply(self.reply, self.speech, self.reply_cut)
        if self.state:
            traced = (tuple(self.understood()), self.next_state(), self.given(True), self.chosen())
            reply = Trace(*traced).reply(self.reply, self.speech, self.reply_cut)
        return responder.Turn(
            *(self.number, self.hypotheses(), reply, self.typed, self.timings, self.cut_short),
            *(self.ran_to_limit, self.voice_level, self.room_level, self.reply_played),
            tuple(self.unheard),
        )

    def given(self, in_full: bool = False) -> SystemTurn:
        """The reply, without what was cut off unless `in_full`."""
        reply = _SYSTEM_TURN.validate_python(self.system_turn)
        return reply if in_full else as_heard(reply, self.unheard)


class Transcript(models.Model):
    """A call's words in one small row, since searching its turns would read their features too."""

    call = models.OneToOneField(Call, models.CASCADE, primary_key=True, related_name="transcript")
    text = models.TextField()

    def __str__(self) -> str:
        return f"transcript of {self.call_id}"

    @staticmethod
    def refresh(call: Call) -> None:
        turns = call.turns.only("call", "heard", "transcription", "reply")
        text = "\n".join(f"{each.said}\n{each.transcription or ''}\n{each.reply}" for each in turns)
        Transcript.objects.update_or_create(call=call, defaults={"text": text.casefold()})


class StoredRequest(models.Model):
    """One request to an endpoint. With this record, nothing ever has to be asked again."""

    call = models.ForeignKey(Call, models.CASCADE, related_name="requests")
    # Null for one that judged the call.
    turn = models.PositiveSmallIntegerField(null=True)
    model = models.CharField(max_length=200)
    parameters = models.JSONField()
    answer = models.TextField()
    tool_calls = models.JSONField()
    tokens_in = models.PositiveBigIntegerField()
    tokens_out = models.PositiveBigIntegerField()
    cost = models.FloatField()
    secs = models.FloatField()

    class Meta:
        ordering = ["pk"]
        # With this, the dashboard sums what a call spent without reading its answers.
        indexes = [models.Index(fields=["call", "tokens_in", "tokens_out", "cost"])]

    def __str__(self) -> str:
        return f"request {self.pk}"


class ModelUse(models.Model):
    """What an arm has spent in all. It outlasts a withdrawal, as the bill does."""

    arm = models.OneToOneField(StudyArm, models.CASCADE, primary_key=True, related_name="use")
    tokens = models.PositiveBigIntegerField(default=0)
    cost = models.FloatField(default=0)

    def __str__(self) -> str:
        return f"use by {self.arm}"


class Note(models.Model):
    """What the caller wrote down from a call. A call with no row has a blank note."""

    call = models.OneToOneField(Call, models.CASCADE, primary_key=True, related_name="note")
    # The name, and each detail under its column, as they were typed.
    entries = models.JSONField(default=dict)
    # They have said that it is finished, so it no longer changes.
    is_done = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"note on {self.call_id}"


class Score(models.Model):
    """One scorer's finding on one call. Another scorer, or another version, adds a row."""

    call = models.ForeignKey(Call, models.CASCADE, related_name="scores")
    scorer = models.CharField(max_length=40)
    version = models.PositiveSmallIntegerField()
    success = models.BooleanField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["call", "scorer", "version"], name="scored_once_each")
        ]

    def __str__(self) -> str:
        return f"{self.scorer}/{self.version}"


class CallersAnswer(models.Model):
    success = models.BooleanField()
    # In evaluation: from 0 to 5, as in Vandyke et al.
    quality = models.PositiveSmallIntegerField(null=True)
    # To the study's own questions, by their text.
    answers = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return "Yes" if self.success else "No"


class Rating(CallersAnswer):
    """The caller's own answer. An unanswered question has no row."""

    call = models.OneToOneField(Call, models.PROTECT, related_name="rating")


class LateAnswer(CallersAnswer):
    """One given after its question expired. It is no rating: it trains and measures nothing."""

    call = models.OneToOneField(Call, models.CASCADE, related_name="late_answer")


class AnswerSet(models.Model):
    """One participant's answers to one questionnaire, on one occasion."""

    participant = models.ForeignKey(Participant, models.CASCADE, related_name="answer_sets")
    questionnaire = models.CharField(max_length=50)
    # The call that it is about, or the last of its block. Null before and after the study.
    call = models.ForeignKey(Call, models.CASCADE, null=True, related_name="answer_sets")
    arm = models.ForeignKey(StudyArm, models.PROTECT, null=True, related_name="answer_sets")
    # In the order of its questions, which cannot change once a worker has agreed to the study.
    answers = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["call", "questionnaire"], name="answered_once_a_call"),
            models.UniqueConstraint(
                fields=["participant", "questionnaire"],
                condition=Q(call=None),
                name="answered_once_a_study",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.participant} on {self.questionnaire}"
