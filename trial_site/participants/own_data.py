"""A participant's download of their own data."""

import json
import zipfile
from collections.abc import AsyncIterator
from tempfile import TemporaryFile
from typing import IO

from asgiref.sync import sync_to_async
from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.views.decorators.http import require_safe

from trial_site.operations import rate_limits
from trial_site.participants.earnings import earned_in_all
from trial_site.participants.stale_pages import for_participant
from trial_site.privacy.download import own_data
from trial_site.studies.models import Participant
from trial_site.web.priorities import out_of_turn

_DOWNLOADS = rate_limits.Limit("downloads by a participant", 5)
_CHUNK_BYTES = 1 << 20


@require_safe
@for_participant
def download(request: HttpRequest, participant: Participant) -> HttpResponseBase:
    if not _DOWNLOADS.take(participant.pk):
        return rate_limits.too_many(request)
    # It has no name on the disk, so nothing is left for an erasure to find.
    file = TemporaryFile(dir=settings.CALLROOM_HOME)  # noqa: SIM115 (the response closes it)
    with out_of_turn(), zipfile.ZipFile(file, "w") as archive:
        plan = participant.study.plan
        record = {"study": plan.title, "contact": plan.contact, **own_data(participant, archive)}
        record["pay"] |= {"currency": plan.currency, "earned": earned_in_all(participant)}
        text = json.dumps(record, cls=DjangoJSONEncoder, indent=2, ensure_ascii=False)
        archive.writestr("my-data.json", text)
    headers = {
        "Content-Disposition": f'attachment; filename="{participant}.zip"',
        "Content-Length": str(file.tell()),
    }
    return StreamingHttpResponse(_chunks(file), "application/zip", headers=headers)


async def _chunks(file: IO[bytes]) -> AsyncIterator[bytes]:
    with file:
        file.seek(0)
        while chunk := await sync_to_async(file.read)(_CHUNK_BYTES):
            yield chunk
