"""The main window: puts the screens together, and routes pictures to them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QWidget

from desktop_vlm.errors import DeviceError, Error, StorageMissing
from desktop_vlm.folders.jobs import Summary
from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import reader_for
from desktop_vlm.models.store import ModelLocation
from desktop_vlm.progress import Progress
from desktop_vlm.settings import save_settings
from desktop_vlm.ui.accessibility.controller import AccessibilityController
from desktop_vlm.ui.camera.controller import CameraController
from desktop_vlm.ui.chat.conversation import OpenTurn
from desktop_vlm.ui.folders.folder_controller import FolderController
from desktop_vlm.ui.folders.results_model import status_of, title_of_paths
from desktop_vlm.ui.help.controller import HelpController
from desktop_vlm.ui.help.welcome_page import WelcomePage
from desktop_vlm.ui.models.first_run import FirstRun
from desktop_vlm.ui.models.idle_unloader import IdleUnloader
from desktop_vlm.ui.models.model_actions import ModelActions
from desktop_vlm.ui.models.model_controller import ModelController
from desktop_vlm.ui.models.model_library import ModelLibrary
from desktop_vlm.ui.models.models_page import ModelsPage
from desktop_vlm.ui.models.purposes import PURPOSES
from desktop_vlm.ui.models.specialist_offers import SpecialistOffers
from desktop_vlm.ui.settings.dialog import SettingsDialog
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.system.crash_dialog import show_log
from desktop_vlm.ui.system.sharing import Sharing
from desktop_vlm.ui.viewer.image_loading import LoadedPicture
from desktop_vlm.ui.viewer.mime_data import DroppedItem
from desktop_vlm.ui.viewer.opener import Opener
from desktop_vlm.ui.viewer.text.page_reader import NoReader
from desktop_vlm.ui.voice.controller import VoiceQuestions
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.ui.widgets.basic import column, container, fit_screen, icon
from desktop_vlm.ui.widgets.controls import Menus
from desktop_vlm.ui.widgets.theme import apply_theme
from desktop_vlm.ui.window.about import show_about
from desktop_vlm.ui.window.banners import Banner, JobStrip
from desktop_vlm.ui.window.page_stack import PageStack
from desktop_vlm.ui.window.status_bar import StatusBar
from desktop_vlm.ui.window.toolbar import Toolbar
from desktop_vlm.ui.window.workspace import Workspace
from desktop_vlm.version import TITLE
from desktop_vlm.wording import size


class Window(QMainWindow):
    def __init__(self, place: ModelLocation) -> None:
        super().__init__()
        self.setWindowTitle(TITLE)
        self.setWindowIcon(icon())
        self.setAcceptDrops(True)
        self.preferences = Preferences(self)
        self.preferences.watch("theme", apply_theme)
        self.menus = Menus(self.menuBar())
        self.model_controller = ModelController(place, self.preferences, self)
        self.sharing = Sharing(self.model_controller)
        self.library = ModelLibrary(self)
        self.model_actions = ModelActions(self.library, self.model_controller, self)
        self.offers = SpecialistOffers(self.library, self.preferences, self.model_actions.get_specialists)
        self.first_run = FirstRun(self.library, self.model_controller, self)
        self.welcome = WelcomePage()
        self.workspace = Workspace(self.model_controller, self.preferences, self.menus, self.offers)
        self.image_panel, self.chat_panel = self.workspace.image_panel, self.workspace.chat_panel
        self.history_controller = self.workspace.history_controller
        self.opener = Opener(self, self.menus, self.image_panel)
        self.status = StatusBar(self.model_controller, self._return_to_job)
        self.folders = FolderController(self.model_controller, self.offers, self.first_run)
        IdleUnloader(self.model_controller, self.folders.runner)
        self._next_screen: QWidget | None = None  # to go to, in place of the conversation, once there is a model
        self.models = ModelsPage(self.library, self.model_controller)
        self._banner, self.job = Banner(), JobStrip(self.library.cancel, tr("Work on the models"))
        self._saving = JobStrip(self.workspace.text_saver.cancel, tr("Saving the text"))
        self.banner_text, self.offer_button = self._banner.text, self._banner.action_button
        self.accessibility = AccessibilityController(
            self,
            self.menus,
            self.preferences,
            self.model_controller,
            self.workspace,
            self.opener,
            self.library,
            self.folders.runner,
        )
        self.camera = CameraController(self, self.menus, self.preferences, self.accessibility.answer_reader)
        self.voice_questions = VoiceQuestions(
            self.menus, self.preferences, self.accessibility, self.chat_panel, self.offers
        )
        self.help = HelpController(self, self.menus)
        self.toolbar = Toolbar(
            self.workspace,
            self.model_controller,
            home=self.show_welcome,
            open=self.opener.choose,
            folder=self.show_folders,
            camera=self.camera.open,
            screen=partial(self.opener.screen_capture.capture, region=True),
            models=self.show_models,
            guide=self.help.show_guide,
            settings=self._show_settings,
        )
        self._screens = PageStack(self.welcome, self.workspace, self.models, self.folders)
        parts = (self.toolbar, self._banner, self.job, self._saving, self._screens)
        self.setCentralWidget(container(column(*parts, spacing=0, stretch=(0, 0, 0, 0, 1))))
        self.setStatusBar(self.status)
        self._add_menus()
        self._connect()
        metrics = self.fontMetrics()
        fit_screen(self, max(1200, metrics.averageCharWidth() * 140), max(760, metrics.height() * 34))
        self.restoreGeometry(QByteArray.fromBase64(self.preferences.current.geometry.encode(errors="replace")))
        if place.is_installed:
            self.model_controller.load(place)
        else:
            self.library.look()
        self._leave_models()
        self.folders.find_unfinished()
        if self.preferences.fault:
            self._show_error(self.preferences.fault)

    def show_models(self, sought: ModelLocation | None = None) -> None:
        if sought:
            self.models.seek(sought)
        if self.folders.isVisible():
            self._next_screen = self.folders
        self.library.look()
        self._show(self.models)

    def show_welcome(self) -> None:
        self._show(self.welcome)

    def show_folders(self, paths: Sequence[Path] | None = None, job: str | None = None) -> None:
        """The page that sets up a job, of that kind if one is named."""
        self.folders.show_setup(paths, job)
        self._show(self.folders)

    def open_pictures(self, items: Sequence[DroppedItem], add: bool = False) -> None:
        self.opener.open(items, add)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self.opener.drag(event)

    def dropEvent(self, event: QDropEvent) -> None:
        self.opener.drop(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.folders.may_close():
            event.ignore()
            return
        self.folders.shut_down()
        self.first_run.close()
        self.help.close()
        self.camera.close()
        self.voice_questions.close()
        self.accessibility.close()
        self.opener.close()
        self.sharing.close()
        self.model_controller.close()
        self.library.close()
        self.workspace.shut()
        save_settings(geometry=bytes(self.saveGeometry().toBase64().data()).decode())
        super().closeEvent(event)

    def _add_menus(self) -> None:
        add = self.menus.add
        self.menus.separate("file")
        add("file", tr("Open a &folder…"), "Ctrl+Shift+F", self._choose_folder)
        add("file", tr("Folder &jobs"), "Ctrl+J", self.show_folders)
        self.menus.separate("file")
        add("file", tr("&Models…"), "Ctrl+L", self.show_models)
        add("file", tr("Impor&t a model…"), "Ctrl+Shift+L", partial(self.model_actions.act, "import"))
        add("file", tr("&Export the model as ONNX…"), "Ctrl+Shift+F2", partial(self.model_actions.act, "onnx"))
        add("file", tr("&Settings…"), "Ctrl+,", self._show_settings)
        add("file", tr("&Quit"), "Ctrl+Q", self.close)
        self.menus.separate("answer")
        add("answer", tr("&Stop"), "Esc", self._escape)
        add("help", tr("&Welcome and samples"), "Ctrl+Shift+F1", self.show_welcome)
        add("help", tr("Show the &log"), "Ctrl+F1", partial(show_log, self))
        add("help", tr("&About {app}", app=TITLE), "Shift+F1", partial(show_about, self))

    def _connect(self) -> None:
        for part in (
            self.model_actions,
            self.model_controller,
            self.workspace,
            self.accessibility,
            self.opener,
            self.camera,
            self.folders,
            self.first_run,
            self.help,
            self.voice_questions,
            self.sharing,
        ):
            part.failed.connect(self._show_error)
        self.first_run.models_requested.connect(self.show_models)
        self.first_run.import_requested.connect(partial(self.model_actions.act, "import"))
        self.welcome.job_chosen.connect(self._begin)
        self.welcome.guide_requested.connect(self.help.show_guide)
        self.welcome.samples.chosen.connect(lambda file: self.open_pictures([file]))
        self.help.picture_chosen.connect(lambda file: self.open_pictures([file]))
        self.help.folder_chosen.connect(lambda folder, job: self.show_folders([folder], job))
        self.models.requested.connect(self.model_actions.act)
        self.workspace.text_saver.progressed.connect(self._saving.show_progress)
        self.library.working.connect(self._show_job)
        self.model_actions.message_posted.connect(self._banner.say)
        self.model_actions.added.connect(self.show_models)
        self.model_actions.left.connect(self._leave_models)
        self.model_controller.progressed.connect(self._warn_of_memory)
        self.model_controller.changed.connect(self._show_loading)
        self.model_controller.loaded.connect(self.library.look)
        self.model_controller.missing.connect(self._show_missing)
        self.workspace.message_posted.connect(self._banner.say)
        self.offers.offered.connect(self._banner.offer)
        self.camera.taken.connect(self.accessibility.expect_photo)
        self.camera.taken.connect(lambda photo: self.open_pictures([photo]))
        self.opener.began.connect(self._opening)
        self.opener.opened.connect(self._opened)
        self.opener.settled.connect(self._settled)
        self.library.readers_changed.connect(self.workspace.page_reader.read_again)
        self.workspace.text_tools.reader_requested.connect(self._get_reader)
        self.workspace.text_tools.script_requested.connect(self._choose_script)
        self.workspace.text_tools.reader_missed.connect(self._offer_reader)
        self.workspace.chat_controller.answered.connect(self._offer_reader_for)
        self.workspace.chat_controller.answered.connect(self._offer_specialist_for)
        self.opener.folders_arrived.connect(self.show_folders)
        self.opener.model_arrived.connect(self.model_actions.import_file)
        self.image_panel.folder_requested.connect(self._choose_folder)
        self.chat_panel.box.pictures_pasted.connect(self.open_pictures)
        self.folders.setup.choice_requested.connect(self._choose_folder)
        self.folders.left.connect(self._show_home)
        self.folders.message_posted.connect(self._banner.say)
        self.folders.moved.connect(self._banner.hide)
        self.folders.found_unfinished.connect(self._offer_to_resume)
        self.folders.progressed.connect(self._show_folder_progress)
        self.folders.setup.chat_requested.connect(self.open_pictures)
        self.folders.review.chat_requested.connect(self.open_pictures)

    def _show(self, screen: QWidget) -> None:
        self._screens.show_page(screen)
        self.status.setVisible(screen is self.workspace)
        self.toolbar.setVisible(screen in (self.welcome, self.workspace))
        first: dict[QWidget, QWidget] = {
            self.welcome: self.welcome.cards["ask"],
            self.models: self.models.buttons["back"],
        }
        self.folders.take_focus() if screen is self.folders else first.get(screen, self.chat_panel.box).setFocus()

    def _begin(self, job: str) -> None:
        """From a card of the welcome screen. The folder page gets what its jobs need by itself."""

        def photograph() -> None:
            self._show_home()
            self.camera.open()

        if job in ("ask", "post"):
            self.first_run.ensure(PURPOSES[job], self._show_home if job == "ask" else photograph)
        else:
            self.show_folders(job=job)

    def _leave_models(self) -> None:
        if self._next_screen:
            self._show(self._next_screen)
            self._next_screen = None
        else:
            self._show_home()

    def _show_home(self) -> None:
        self._show(self.workspace if self.model_controller.is_wanted else self.welcome)

    def _show_loading(self) -> None:
        self.welcome.show_fault(None)
        if self._screens.current is self.welcome:
            self._leave_models()

    def _show_missing(self, error: Error | None) -> None:
        self.welcome.show_fault(error)
        self.library.look()
        if self.workspace.isVisible():
            self._show(self.welcome)
        elif error and not self.welcome.isVisible():
            self._show_error(error)

    def _show_job(self, progress: Progress | None) -> None:
        if progress and self.job.isHidden():
            self._banner.hide()
        self.job.show_progress(progress)

    def _escape(self) -> None:
        self.accessibility.stop_reading()
        if self.folders.isVisible():
            self.folders.escape()
        elif self.models.isVisible() or (self.welcome.isVisible() and self.model_controller.is_wanted):
            self._leave_models()
        else:
            self.chat_panel.escape()

    def _choose_folder(self) -> None:
        if folder := dialogs.choose_folder(self, tr("Choose a folder of pictures")):
            self.show_folders([folder])

    def _return_to_job(self) -> None:
        self.folders.show_current()
        self._show(self.folders)

    def _offer_to_resume(self, summary: Summary) -> None:
        def resume() -> None:
            self._show(self.folders)
            self.folders.resume(summary.job)

        if self._banner.isHidden():
            name = title_of_paths(summary.job.request.paths)
            self._banner.offer(
                tr("The job on {name} is not finished. {standing}.", name=name, standing=status_of(summary)),
                tr("Resume"),
                resume,
            )

    def _show_folder_progress(self, text: str) -> None:
        self.status.is_model_shared = self.folders.runner.job is not None
        self.status.show_job(text)
        if not self.model_controller.is_answering and not self.chat_panel.opening:
            self.status.say("")

    def _opening(self) -> None:
        self._banner.hide()
        self.chat_panel.expect_pictures()
        self.status.say(tr("Opening…"))

    def _opened(self, pictures: list[LoadedPicture], afresh: bool) -> None:
        self.status.say(str(Progress("encode")) if pictures else "")
        if pictures:
            self._next_screen = None
            if self._screens.current is not self.workspace:
                self._show_home()
            self.workspace.show_pictures(pictures, afresh)
            if not self.model_controller.is_wanted:
                self.first_run.ensure(PURPOSES["ask"], self._show_home)
        self.chat_panel.end_opening(bool(pictures))

    def _settled(self) -> None:
        self.status.say("")
        self.chat_panel.end_opening(has_opened=True)

    def _get_reader(self) -> None:
        self.model_actions.get_reader(self.preferences.current.script)

    def _offer_reader(self) -> None:
        download = size(reader_for(self.preferences.current.script).size)
        text = tr("{fault} It is a download of {size}.", fault=NoReader().notice, size=download)
        self._banner.offer(text, tr("Get the text reader"), self._get_reader)

    def _offer_reader_for(self, question: OpenTurn) -> None:
        readers, shown = self.library.readers, self.workspace.chat_controller.conversation.shown
        is_missing = readers == [] or (readers and self.preferences.current.script not in ("auto", *readers))
        if (
            is_missing
            and question.is_transcript
            and not all(shown[key].picture.text_layer for key in question.turn.about)
        ):
            self._offer_reader()

    def _offer_specialist_for(self, question: OpenTurn) -> None:
        """The banner holds one offer, so any other is left for a later answer."""
        for name, reason in question.missed.items():
            if self.offers.offer(name, reason):
                return

    def _choose_script(self) -> None:
        dialog = SettingsDialog(self, self)
        dialog.open()
        dialog.show_page(dialog.reading)

    def _show_error(self, fault: str | Error) -> None:
        text = str(fault.cause if isinstance(fault, StorageMissing) else fault)
        if isinstance(fault, DeviceError):
            text = tr("{fault} Or choose another device in File ▸ Settings.", fault=text)
        self._banner.say(text, is_fault=True)

    def _warn_of_memory(self, progress: Progress) -> None:
        if progress.stage == "fit" and self._screens.current is not self.welcome:
            self._show_error(str(progress))

    def _show_settings(self) -> None:
        SettingsDialog(self, self).open()
