"""The classroom's widgets and where they stand. What they do is in `room.py`."""

import tkinter as tk
from collections.abc import Callable
from tkinter import ttk
from tkinter.font import Font

from dqnlab.classroom.canvases import Board
from dqnlab.classroom.window import zoom
from dqnlab.envs.grids import Layout
from dqnlab.palette import BLUE, GREEN

WIDTH, HEIGHT, TEXT = 1300, 690, 15  # pixels; the text grows with the window
VIEWS = ("Eval net", "Target net", "Exact Q*", "Error")
HINT = "Click a cell: floor, wall, pit. Right-click: goal. Shift-click: start."


class View:
    """`commands` has what each control does, by the control's key."""

    def __init__(
        self, root: tk.Tk, layout: Layout, commands: dict[str, Callable[[], None]]
    ) -> None:
        self.root = root
        self.font = Font(root, family="Helvetica", size=-TEXT)
        self.mono = Font(root, family="Courier", size=-TEXT)
        self.mono.configure(family=Font(root, "TkFixedFont").actual("family"))
        style = ttk.Style(root)
        style.theme_use("clam")
        style.configure(".", font=self.font, background="white")
        style.configure("TButton", background="#e8e8e8", padding=4, width=0)
        style.configure("Toolbutton", background="#e8e8e8", padding=4)
        style.map("Toolbutton", background=[("selected", BLUE)], foreground=[("selected", "white")])
        root.configure(background="white", padx=10, pady=8)
        room = 0.97 * root.winfo_screenwidth() / WIDTH, 0.9 * root.winfo_screenheight() / HEIGHT
        width, height = (int(side * min(zoom(root), *room)) for side in (WIDTH, HEIGHT))
        root.geometry(f"{width}x{height}+0+0")
        root.minsize(width * 3 // 4, height * 3 // 4)
        root.columnconfigure(0, weight=38, uniform="halves")
        root.columnconfigure(1, weight=62, uniform="halves")
        root.rowconfigure(2, weight=1)
        root.bind("<Configure>", self._scale_text)
        for key, command in commands.items():
            for spelling in {key, key.upper()} if len(key) == 1 else {key}:
                root.bind(f"<KeyPress-{spelling}>", lambda _, run=command: run())  # type: ignore[misc]

        self.buttons: dict[str, ttk.Button] = {}
        self._commands = commands
        self._toolbar()
        self._status_bar()
        self._maze_side(layout)
        self._learning_side()

    def _toolbar(self) -> None:
        bar = ttk.Frame(self.root)
        bar.grid(row=0, columnspan=2, sticky="ew")
        self._button(bar, "space", "Pause [space]", width=13)
        for key, label in (("m", "One move"), ("u", "One update"), ("e", "One episode")):
            self._button(bar, key, f"{label} [{key}]")
        self._button(bar, "minus", "Slower [-]", gap=18)
        self.speed = ttk.Label(bar, width=11, anchor="center")
        self.speed.pack(side="left")
        self._button(bar, "plus", "Faster [+]")
        self._button(bar, "d", "double_q: off [d]", width=15, gap=18)
        self._button(bar, "s", "Save maze [s]", gap=18)

    def _status_bar(self) -> None:
        bar, right = ttk.Frame(self.root), ttk.Frame(self.root)
        bar.grid(row=1, columnspan=2, sticky="ew", pady=4)
        right.grid(row=1, columnspan=2, sticky="e", pady=4)
        self.status = ttk.Label(bar)
        self.status.pack(side="left")
        self._button(right, "h", "Play [arrows]")
        for key, label in (
            ("g", "Greedy"),
            ("t", "Train more"),
            ("r", "Restart"),
            ("x", "The trap"),
        ):
            self._button(right, key, f"{label} [{key}]")

    def _button(self, bar: ttk.Frame, key: str, label: str, width: int = 0, gap: int = 0) -> None:
        button = ttk.Button(bar, text=label, width=width, command=self._commands[key], takefocus=0)
        button.pack(side="left", padx=(gap, 4))
        self.buttons[key] = button

    def _maze_side(self, layout: Layout) -> None:
        side = ttk.Frame(self.root)
        side.grid(row=2, column=0, sticky="nsew", padx=(0, 12))
        tabs = ttk.Frame(side)
        tabs.pack(fill="x", pady=(0, 6))
        self.chosen_view = tk.IntVar(self.root, 0)
        self.tabs: list[ttk.Radiobutton] = []
        for i, name in enumerate(VIEWS):
            tab = ttk.Radiobutton(tabs, text=f"{name} [{i + 1}]", style="Toolbutton", takefocus=0)
            tab.configure(variable=self.chosen_view, value=i, command=self._commands[str(i + 1)])
            tab.pack(side="left", padx=(0, 4))
            self.tabs.append(tab)
        self.hint = ttk.Label(side, text=HINT, anchor="nw")
        self.hint.pack(side="bottom", fill="x")
        side.bind("<Configure>", lambda event: self.hint.configure(wraplength=event.width))
        self.scale = _canvas(side)
        self.scale.pack(side="bottom", fill="x", pady=(4, 0))
        self.board = Board(side, layout, side=400)
        self.board.canvas.pack(fill="both", expand=True)

    def _learning_side(self) -> None:
        side = ttk.Frame(self.root)
        side.grid(row=2, column=1, sticky="nsew")
        side.columnconfigure(0, weight=1)
        side.rowconfigure(0, weight=1)
        charts = ttk.Frame(side)
        charts.grid(row=0, sticky="nsew")
        self.cost_chart, self.q_chart, self.bias_chart = (_canvas(charts) for _ in range(3))
        for chart in (self.cost_chart, self.q_chart, self.bias_chart):
            chart.pack(side="left", fill="both", expand=True)
        self.memory = _canvas(side)
        self.memory.grid(row=1, sticky="ew", pady=4)
        self.heading = ttk.Label(side)
        self.heading.grid(row=2, sticky="w", pady=(0, 4))

        lower = ttk.Frame(side)
        lower.grid(row=3, sticky="nsew")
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

    def write_sums(self, lines: list[str]) -> None:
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
