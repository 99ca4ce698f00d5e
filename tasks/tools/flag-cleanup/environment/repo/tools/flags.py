"""A feature flag service. The tools for flags are offered only while a project is open."""

import json
import os

from stdio import Server

PATH = os.path.join(os.path.dirname(os.path.abspath(__file__)), "flags.json")
KEY = "The flag's key, exactly as the code spells it."

with open(PATH, encoding="utf-8") as file:
    projects = json.load(file)
server = Server("flags")


def change(flag, **fields):
    flag.update(fields)
    with open(PATH, "w", encoding="utf-8") as file:
        json.dump(projects, file, indent=2)
    return flag


def set_rollout(flag, percent):
    if not 0 <= int(percent) <= 100:
        raise ValueError("the percentage must be from 0 to 100")
    return change(flag, rollout=int(percent))


def offer_projects():
    server.add(
        "list_projects", "List the names of the projects that have flags.", lambda: [*projects]
    )
    server.add(
        "open_project",
        "Open a project. The tools that read and change its feature flags then become available.",
        open_project,
        name="The project's name.",
    )


def open_project(name):
    flags = projects[name]
    server.remove("open_project")
    server.add(
        "list_flags", "List the open project's feature flags and their rollouts.", lambda: flags
    )
    server.add("get_flag", "Read one feature flag.", lambda key: flags[key], key=KEY)
    server.add(
        "set_rollout",
        "Turn a feature flag on for a share of users.",
        lambda key, percent: set_rollout(flags[key], percent),
        key=KEY,
        percent="A whole number from 0 to 100.",
    )
    server.add(
        "archive_flag",
        "Archive a feature flag that no code reads any more.",
        lambda key: change(flags[key], archived=True),
        key=KEY,
    )
    server.add(
        "restore_flag",
        "Bring an archived feature flag back into use.",
        lambda key: change(flags[key], archived=False),
        key=KEY,
    )
    server.add(
        "close_project", "Close the open project, so that another can be opened.", close_project
    )
    return f"Opened {name}. Its flag tools are now available."


def close_project():
    for name in list(server.tools):
        server.remove(name)
    offer_projects()
    return "Closed."


offer_projects()
server.run()
