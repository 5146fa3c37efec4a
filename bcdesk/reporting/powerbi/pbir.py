"""Lays out pages of visuals, and writes them as PBIR, the report format with a JSON file for each visual."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Json = dict[str, Any]

WIDTH, HEIGHT = 1280, 720
_MARGIN, _GAP = 16, 12
_THEME = "bcdesk.json"
_VERSIONS = {"visual": "2.4.0", "report": "3.0.0", "page": "2.0.0"}


class Field(NamedTuple):
    table: str
    name: str
    is_measure: bool = False


@dataclass(frozen=True)
class Visual:
    name: str
    kind: str
    title: str
    roles: Mapping[str, Sequence[Field]] = field(default_factory=dict)
    share: float = 1
    """Its width, in proportion to the others in its row."""
    sort: Field | None = None
    descending: bool = False
    only_with: Field | None = None
    """Leaves out the values for which this measure is blank."""
    formatting: Mapping[str, Mapping[str, str | bool | int]] = field(default_factory=dict)


class Row(NamedTuple):
    height: int
    """In pixels. Rows of height 0 share what the others leave."""
    visuals: Sequence[Visual]


class Page(NamedTuple):
    name: str
    title: str
    rows: Sequence[Row]


def schema(path: str) -> Json:
    return {"$schema": f"https://developer.microsoft.com/json-schemas/fabric/{path}/schema.json"}


def report_files(pages: Sequence[Page]) -> dict[str, Json]:
    """The report's definition and theme, by their paths in its folder."""
    order = {"pageOrder": [page.name for page in pages], "activePageName": pages[0].name}
    files = {
        "definition/version.json": schema("item/report/definition/versionMetadata/1.0.0") | {"version": "2.0.0"},
        "definition/report.json": _report(),
        "definition/pages/pages.json": schema("item/report/definition/pagesMetadata/1.0.0") | order,
        f"StaticResources/RegisteredResources/{_THEME}": _theme(),
    }
    for page in pages:
        size = {"displayOption": "FitToPage", "width": WIDTH, "height": HEIGHT}
        names = {"name": page.name, "displayName": page.title}
        folder = f"definition/pages/{page.name}"
        files[f"{folder}/page.json"] = schema(f"item/report/definition/page/{_VERSIONS['page']}") | names | size
        for order_on_page, (visual, place) in enumerate(_laid_out(page.rows)):
            name = f"{page.name}_{visual.name}"
            files[f"{folder}/visuals/{name}/visual.json"] = {
                **schema(f"item/report/definition/visualContainer/{_VERSIONS['visual']}"),
                "name": name,
                "position": place | {"z": order_on_page, "tabOrder": order_on_page},
                "visual": _heading(visual) if visual.kind == "textbox" else _visual(visual),
            } | ({"filterConfig": _not_blank(name, visual.only_with)} if visual.only_with else {})
    return files


def _laid_out(rows: Sequence[Row]) -> Iterator[tuple[Visual, Json]]:
    spare = HEIGHT - 2 * _MARGIN - _GAP * (len(rows) - 1) - sum(row.height for row in rows)
    y = _MARGIN
    for row in rows:
        height = row.height or spare // sum(not other.height for other in rows)
        unit = (WIDTH - 2 * _MARGIN + _GAP) / sum(visual.share for visual in row.visuals)
        left = float(_MARGIN)
        for visual in row.visuals:
            right = left + unit * visual.share
            yield visual, {"x": round(left), "y": y, "width": round(right) - round(left) - _GAP, "height": height}
            left = right
        y += height + _GAP


def _report() -> Json:
    item = {"name": _THEME, "path": _THEME, "type": "CustomTheme"}
    return schema(f"item/report/definition/report/{_VERSIONS['report']}") | {
        "themeCollection": {
            "customTheme": {"name": _THEME, "reportVersionAtImport": _VERSIONS, "type": "RegisteredResources"}
        },
        "resourcePackages": [{"name": "RegisteredResources", "type": "RegisteredResources", "items": [item]}],
        "settings": {"useStylableVisualContainerHeader": True},
    }


def _theme() -> Json:
    def fill(colour: str) -> Json:
        return {"solid": {"color": colour}}

    panel = {
        "background": [{"show": True, "color": fill("#FFFFFF"), "transparency": 0}],
        "border": [{"show": True, "color": fill("#DDE1E6"), "radius": 4}],
    }
    return {
        "name": _THEME,
        "dataColors": ["#1F5FA8", "#9DB7D5", "#D9822B", "#2E8B6E", "#7A5BA6", "#B8443C", "#6B7785", "#C9A227"],
        "textClasses": {"title": {"fontSize": 11}, "label": {"fontSize": 10}, "callout": {"fontSize": 20}},
        "visualStyles": {
            "*": {"*": panel},
            "page": {"*": {"background": [{"color": fill("#F3F5F7"), "transparency": 0}]}},
        },
    }


def _heading(visual: Visual) -> Json:
    run = {"value": visual.title, "textStyle": {"fontSize": "20pt", "fontWeight": "bold"}}
    return {
        "visualType": "textbox",
        "objects": {"general": [{"properties": {"paragraphs": [{"textRuns": [run]}]}}]},
        "visualContainerObjects": _objects({"background": {"show": False}, "border": {"show": False}}),
    }


def _visual(visual: Visual) -> Json:
    roles = {role: {"projections": list(map(_projection, fields))} for role, fields in visual.roles.items()}
    for role in roles.keys() & {"Category", "Rows", "Columns"}:
        # Without this, only the first level of a matrix or an axis shows until someone drills down.
        for projection in roles[role]["projections"]:
            projection["active"] = True
    query: Json = {"queryState": roles}
    if visual.sort:
        direction = "Descending" if visual.descending else "Ascending"
        query["sortDefinition"] = {"sort": [{"field": _reference(visual.sort), "direction": direction}]}
    title: dict[str, str | bool] = {"show": False} if visual.kind == "slicer" else {"show": True, "text": visual.title}
    written = {"visualType": visual.kind, "query": query, "visualContainerObjects": _objects({"title": title})}
    if visual.formatting:
        written["objects"] = _objects(visual.formatting)
    if visual.kind == "slicer":
        written["syncGroup"] = {"groupName": visual.name, "fieldChanges": True, "filterChanges": True}
    return written


def _not_blank(name: str, measure: Field) -> Json:
    value = {"Measure": {"Expression": {"SourceRef": {"Source": "t"}}, "Property": measure.name}}
    is_blank = {"Comparison": {"ComparisonKind": 0, "Left": value, "Right": {"Literal": {"Value": "null"}}}}
    query = {
        "Version": 2,
        "From": [{"Name": "t", "Entity": measure.table, "Type": 0}],
        "Where": [{"Condition": {"Not": {"Expression": is_blank}}}],
    }
    return {"filters": [{"name": name, "field": _reference(measure), "type": "Advanced", "filter": query}]}


def _reference(used: Field) -> Json:
    kind = "Measure" if used.is_measure else "Column"
    return {kind: {"Expression": {"SourceRef": {"Entity": used.table}}, "Property": used.name}}


def _projection(used: Field) -> Json:
    return {"field": _reference(used), "queryRef": f"{used.table}.{used.name}", "nativeQueryRef": used.name}


def _objects(objects: Mapping[str, Mapping[str, str | bool | int]]) -> Json:
    return {
        name: [{"properties": {key: {"expr": {"Literal": {"Value": _literal(value)}}} for key, value in each.items()}}]
        for name, each in objects.items()
    }


def _literal(value: str | bool | int) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return str(value).lower() if isinstance(value, bool) else f"{value}D"
