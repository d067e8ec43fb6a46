"""The routes of the review page. Each answer brings the next row, so a decision takes one round trip."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from sortwell.reviewing.desk import Desk
from sortwell.reviewing.store import LOCKED, Changed


class Visit(BaseModel):
    reviewer: Annotated[str, Field(min_length=1, max_length=100)]
    tab: Literal["review", "audit", "check"] = "review"
    run: str | None = None


class Skip(Visit):
    row: int | None


class Decision(Visit):
    row: int
    version: str
    label: str | None
    together: bool = False


def routes(desk: Desk) -> APIRouter:
    router = APIRouter(prefix="/review", include_in_schema=False)

    @router.post("/next")
    def following(visit: Visit) -> dict[str, Any]:
        if visit.tab == "audit":
            found = desk.next_to_audit(visit.reviewer, visit.run)
        else:
            found = desk.next_empty(visit.reviewer) if visit.tab == "review" else desk.next_suspect(visit.reviewer)
        return found | {"progress": desk.progress()}

    @router.post("/decide")
    def decide(decision: Decision) -> dict[str, Any]:
        try:
            count = desk.decide(decision.reviewer, decision.row, decision.version, decision.label, decision.together)
        except Changed as error:
            states = desk.store.states
            stands = 0 <= decision.row < len(states) and states[decision.row] != LOCKED
            return following(decision) | {"changed": str(error)} | ({"card": desk.card(decision.row)} if stands else {})
        return following(decision) | {"saved": count}

    @router.post("/skip")
    def skip(skipped: Skip) -> dict[str, Any]:
        desk.skip(skipped.reviewer, skipped.row)
        return following(skipped)

    @router.post("/undo")
    def undo(visit: Visit) -> dict[str, Any]:
        card = desk.take_back(visit.reviewer)
        return following(visit) | ({"card": card} if visit.tab == "review" and not card["given"] else {})

    @router.post("/undo-run")
    def undo_run(visit: Visit) -> dict[str, Any]:
        restored = desk.undo_run(visit.reviewer, visit.run or "")
        return following(visit.model_copy(update={"run": None})) | {"restored": restored}

    router.get("/progress")(desk.progress)
    router.get("/classes")(desk.classes)
    return router
