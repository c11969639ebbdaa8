"""The classroom's widgets and where they stand. What they do is in `room.py`."""

import tkinter as tk
from collections.abc import Callable, Mapping
from tkinter import ttk
from tkinter.font import Font

from dqnlab.classroom.canvases import Board
from dqnlab.classroom.window import zoom
from dqnlab.envs.grids import Layout
from dqnlab.palette import BLUE, COLOURS, GREEN

WIDTH, HEIGHT, TEXT = 1300, 690, 15  # pixels; the text grows with the window
VIEWS = ("Eval net", "Target net", "Exact Q*", "Error")
Command = Callable[[], None]


class View:
    """`commands` has what each control does, by its key. `menus` has each menu's entries."""

    def __init__(
        self,
        root: tk.Tk,
        layout: Layout,
        commands: Mapping[str, Command],
        menus: Mapping[str, Mapping[str, Command]],
    ) -> None:
        self.root = root
        self.font = Font(root, family="Helvetica", size=-TEXT)
        self.mono = Font(root, family="Courier", size=-TEXT)
        self.mono.configure(family=Font(root, "TkFixedFont").actual("family"))
        style = ttk.Style(root)
        style.theme_use("clam")
        style.configure(".", font=self.font, background="white")
        for kind in ("TButton", "Toolbutton", "TMenubutton"):
            style.configure(kind, background="#e8e8e8", padding=4, width=0)
        style.map("Toolbutton", background=[("selected", BLUE)], foreground=[("selected", "white")])
        root.configure(background="white", padx=10, pady=8)
        room = 0.97 * root.winfo_screenwidth() / WIDTH, 0.9 * root.winfo_screenheight() / HEIGHT
        width, height = (int(side * min(zoom(root), *room)) for side in (WIDTH, HEIGHT))
        root.geometry(f"{width}x{height}+0+0")
        root.minsize(width * 3 // 4, height * 3 // 4)
        root.rowconfigure(2, weight=1)
        root.bind("<Configure>", self._scale_text)
        for key, command in commands.items():
            for spelling in {key, key.upper()} if len(key) == 1 else {key}:
                root.bind(f"<KeyPress-{spelling}>", lambda _, run=command: run())  # type: ignore[misc]

        self.buttons: dict[str, ttk.Button | ttk.Menubutton] = {}
        self._commands, self._menus = commands, menus
        self._toolbars()
        self._maze_side(layout)
        self._learning_side()

    def _toolbars(self) -> None:
        """The first paces the run, and the second says what is learned."""
        first, second = ttk.Frame(self.root), ttk.Frame(self.root)
        first.grid(row=0, columnspan=2, sticky="ew")
        second.grid(row=1, columnspan=2, sticky="ew", pady=(4, 8))
        self._button(first, "space", "Pause", width=13)
        for key, label in (("m", "One move"), ("u", "One update"), ("e", "One episode")):
            self._button(first, key, label)
        self._menu(first, "speed", width=15)
        self._button(first, "r", "Restart", gap=18)
        self._button(first, "t", "Train more")
        self._menu(first, "More")

        self._button(second, "d", "double_q", style="Toolbutton", width=16)
        self._button(second, "b", "Both rules", style="Toolbutton")
        self._button(second, "x", "The trap", style="Toolbutton")
        self._menu(second, "exploration", gap=18)
        self._menu(second, "discount")
        self._menu(second, "noise")
        self.status = ttk.Label(second)
        self.status.pack(side="right")

    def _button(
        self, bar: ttk.Frame, key: str, label: str, width: int = 0, gap: int = 0, style: str = ""
    ) -> None:
        button = ttk.Button(bar, text=f"{label} [{key}]", command=self._commands[key], takefocus=0)
        button.configure(width=width, style=style)
        button.pack(side="left", padx=(gap, 4))
        self.buttons[key] = button

    def _menu(self, bar: ttk.Frame, name: str, width: int = 0, gap: int = 0) -> None:
        button = ttk.Menubutton(bar, text=name, width=width, takefocus=0)
        menu = tk.Menu(button, tearoff=False, font=self.font)
        for label, command in self._menus[name].items():
            menu.add_command(label=label, command=command)
        button.configure(menu=menu)
        button.pack(side="left", padx=(gap, 4))
        self.buttons[name] = button

    def _maze_side(self, layout: Layout) -> None:
        side = ttk.Frame(self.root)
        side.grid(row=2, column=0, sticky="nsew", padx=(0, 12))
        tabs = ttk.Frame(side)
        tabs.pack(fill="x", pady=(0, 4))
        self.chosen_view = tk.IntVar(self.root, 0)
        self.tabs: list[ttk.Radiobutton] = []
        for i, name in enumerate(VIEWS):
            tab = ttk.Radiobutton(tabs, text=f"{name} [{i + 1}]", style="Toolbutton", takefocus=0)
            tab.configure(variable=self.chosen_view, value=i, command=self._commands[str(i + 1)])
            tab.pack(side="left", padx=(0, 4))
            self.tabs.append(tab)
        self.hint = ttk.Label(side, anchor="nw")
        self.hint.pack(side="bottom", fill="x")
        side.bind("<Configure>", lambda event: self.hint.configure(wraplength=event.width))
        self.scale = _canvas(side)
        self.scale.pack(side="bottom", fill="x", pady=(4, 0))
        self._maps = ttk.Frame(side)
        self._maps.pack(fill="both", expand=True)
        self._maps.rowconfigure(1, weight=1)
        self.captions = [ttk.Label(self._maps, foreground=x, width=1) for x in COLOURS[:2]]
        self.boards = [Board(self._maps, layout, side=100) for _ in range(2)]

    def _learning_side(self) -> None:
        side = ttk.Frame(self.root)
        side.grid(row=2, column=1, sticky="nsew")
        side.columnconfigure(0, weight=1)
        side.rowconfigure(0, weight=1)
        self._charts, self._details = ttk.Frame(side), ttk.Frame(side)
        self._charts.grid(row=0, sticky="nsew")
        self._details.grid(row=1, sticky="nsew")
        self.charts = [_canvas(self._charts) for _ in range(3)]
        self.memory = _canvas(self._details)
        self.memory.pack(fill="x", pady=4)
        self.heading = ttk.Label(self._details)
        self.heading.pack(anchor="w", pady=(0, 4))

        lower = ttk.Frame(self._details)
        lower.pack(fill="both")
        rows = ttk.Frame(lower)
        rows.pack(side="left", fill="y")
        self.columns = ttk.Label(rows, font=self.mono)
        self.columns.pack(anchor="w")
        self.batch = tk.Listbox(rows, font=self.mono, width=30, height=1, exportselection=False)
        self.batch.configure(activestyle="none", takefocus=0, highlightthickness=0)
        self.batch.configure(selectbackground=GREEN, selectforeground="white")
        scroll = ttk.Scrollbar(rows, command=self.batch.yview)
        self.batch.configure(yscrollcommand=scroll.set)
        self.batch.pack(side="left", fill="y")
        scroll.pack(side="left", fill="y")
        self.sums = tk.Text(lower, font=self.mono, width=1, height=18, wrap="word", takefocus=0)
        self.sums.configure(bg="#f6f6f6", relief="flat", highlightthickness=0, padx=8, pady=4)
        self.sums.tag_configure("used", background="#f0e442")
        self.sums.pack(side="left", fill="both", expand=True, padx=(6, 0))

    def arrange(self, both: bool) -> None:
        """A second map takes the place of one agent's details."""
        for column, weight in enumerate((72, 28) if both else (38, 62)):
            self.root.columnconfigure(column, weight=weight, uniform="halves")
        for i, (caption, board) in enumerate(zip(self.captions, self.boards, strict=True)):
            is_shown = both or i == 0
            self._maps.columnconfigure(i, weight=int(is_shown), uniform="maps" * is_shown)
            for row, widget in enumerate((caption, board.canvas)):
                widget.grid(row=row, column=i, sticky="nsew", padx=(0, 10 * both))
                if not is_shown:
                    widget.grid_remove()
        for chart in self.charts:
            chart.pack(side="top" if both else "left", fill="both", expand=True)
        self._details.grid_remove() if both else self._details.grid()

    def write_details(self, heading: str, lines: list[str]) -> None:
        self.heading.configure(text=heading)
        self.sums.configure(state="normal")
        self.sums.delete("1.0", "end")
        for line in lines:
            self.sums.insert("end", line, "used" if line.endswith("used") else "")
            self.sums.insert("end", "\n")
        self.sums.configure(state="disabled")

    def _scale_text(self, event: tk.Event) -> None:
        if event.widget is self.root:
            size = max(int(TEXT * min(event.width / WIDTH, event.height / HEIGHT) + 0.01), 9)
            self.font.configure(size=-size)
            self.mono.configure(size=-round(0.87 * size))
            self.scale.configure(height=self.font.metrics("linespace") + 4)
            self.memory.configure(height=2 * self.font.metrics("linespace") + 4)


def _canvas(parent: tk.Misc) -> tk.Canvas:
    return tk.Canvas(parent, width=1, height=1, background="white", highlightthickness=0)
