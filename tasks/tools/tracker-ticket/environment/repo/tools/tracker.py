"""A ticket tracker, kept in tracker.json beside this file."""

import json
import os

from stdio import Server

PATH = os.path.join(os.path.dirname(os.path.abspath(__file__)), "tracker.json")
ID = "The record's id, such as T-12 for a ticket, as the list and search tools give it."
TITLE = "A short title in plain text, which lists and notifications show."
BODY = "The full text, in Markdown. Mention another record by its id to link to it."
KINDS = {
    "ticket": "A ticket is one bug report or request, with a status and comments.",
    "milestone": "A milestone groups the tickets that are planned for one date.",
    "label": "A label sorts tickets by area or by urgency.",
    "release": "A release holds the notes for one published version.",
    "page": "A page is a document in the team's wiki.",
    "incident": "An incident records an outage, its timeline and its follow-up work.",
}
STATUSES = ["open", "in-progress", "resolved", "declined"]

with open(PATH, encoding="utf-8") as file:
    data = json.load(file)
server = Server("tracker")


def save():
    with open(PATH, "w", encoding="utf-8") as file:
        json.dump(data, file, indent=2)
    return "Saved."


def offer(kind, about):
    records = data.setdefault(kind, {})

    def search(words=""):
        fits = lambda record: all(word in str(record).lower() for word in words.lower().split())
        return [
            {"id": id, "title": record["title"], "status": record.get("status")}
            for id, record in records.items()
            if fits(record)
        ]

    def get(id):
        return {key: value for key, value in records[id].items() if key != "comments"}

    def create(title, body):
        number = 1 + max((int(id.split("-")[1]) for id in records), default=0)
        id = f"{kind[0].upper()}-{number}"
        records[id] = {"title": title, "body": body}
        save()
        return f"Created {id}."

    def update(id, title, body):
        records[id].update(title=title, body=body)
        return save()

    def delete(id):
        del records[id]
        return save()

    words = "Words that must all appear in the title or the text. Letter case is ignored."
    server.add(f"list_{kind}s", f"List the id and title of every {kind}. {about}", search)
    server.add(
        f"search_{kind}s", f"Find {kind}s by the words in them. {about}", search, words=words
    )
    server.add(f"get_{kind}", f"Read one {kind} in full. {about}", get, id=ID)
    server.add(f"create_{kind}", f"Add a {kind}. {about}", create, title=TITLE, body=BODY)
    server.add(f"update_{kind}", f"Reword a {kind}. {about}", update, id=ID, title=TITLE, body=BODY)
    server.add(f"delete_{kind}", f"Delete a {kind} for good. {about}", delete, id=ID)


def comments(id):
    return data["ticket"][id].setdefault("comments", [])


def add_comment(id, body):
    comments(id).append(body)
    return save()


def set_status(id, status):
    if status not in STATUSES:
        raise ValueError(f"the status must be one of {', '.join(STATUSES)}")
    data["ticket"][id]["status"] = status
    return save()


for kind, about in KINDS.items():
    offer(kind, about)
server.add("list_comments", "Read the comments on a ticket, the oldest first.", comments, id=ID)
server.add("add_comment", "Write a comment on a ticket.", add_comment, id=ID, body=BODY)
server.add(
    "set_status",
    "Change a ticket's status, for example to close it as resolved.",
    set_status,
    id=ID,
    status=f"One of {', '.join(STATUSES)}.",
)
server.run()
