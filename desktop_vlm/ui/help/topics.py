"""What the guide says."""

from dataclasses import dataclass

from desktop_vlm.language import tr


@dataclass(frozen=True)
class Topic:
    icon: str  # Lucide's
    title: str
    purpose: str
    steps: tuple[str, ...]
    note: str
    sample: str = ""  # the picture to try it on
    job: str = ""  # or the kind of folder job


TOPICS = (
    Topic(
        "message-circle",
        tr("Ask about a picture"),
        tr("Ask about a photo, a screenshot or a PDF in your own words."),
        (
            # Translators: in the guide, keep the stars around a control's name, and leave keys in brackets as they are.
            tr("Drop it on the window, paste it with [Ctrl+V], or press *Open*, *Camera* or *Screen*."),
            tr("Type a question and press Enter, or press *Describe*."),
            tr("The print that an answer rests on is outlined, and [F4] steps through it. Doubts are said below it."),
            tr("For small details, press *Select region* and drag a box around them."),
            tr("*Save text* makes a searchable PDF or a text file of every page."),
        ),
        tr("Small models make mistakes, and an answer with no doubt can be wrong too."),
        sample="lighthouse",
    ),
    Topic(
        "mic",
        tr("Ask by voice"),
        tr("Say your question, and hear the answer."),
        (
            tr("Open a picture."),
            tr("Hold [F2] while you speak, and then let go. Or press the microphone beside the question box."),
            tr("The first time, you are offered the download of a speech model."),
            tr("What was heard is shown as your question. [Ctrl+E] lets you correct it, and [F8] stops the voice."),
        ),
        tr("Sound is never stored. [Shift+F2] asks with a recording that you have already."),
        sample="chart",
    ),
    Topic(
        "mail-open",
        tr("Read the post"),
        tr("Hear a letter or the screen. Everything works by keyboard and with a screen reader."),
        (
            tr("Press [Ctrl+Shift+K] and hold the letter up to the camera. Hints tell you how to move it."),
            tr("Press Space to take the photo."),
            tr("[F5] reads the print aloud, [Alt+Down] and [Alt+Up] go line by line, and [F8] stops."),
            tr("Ask what you need to know, such as “When is it due?”. [F4] says the line that the answer rests on."),
            tr(
                "In any program, [Meta+Shift+D] reads or describes the window in front. Settings can change those keys."
            ),
        ),
        tr("[F9] reads every answer aloud. [F6] goes to the next part of the window, and [F1] lists all the keys."),
        sample="letter",
    ),
    Topic(
        "captions",
        tr("Training captions"),
        tr("Write and tidy a caption for each picture of a training set."),
        (
            tr("Drop the folder on the window, and choose *Training captions*. Captions that it has show at once."),
            tr("*Start captioning* writes those that are missing."),
            tr("Edit beside the preview. Select several pictures to add, rename or remove a tag in all of them."),
            tr("*All tags* counts each tag. [Ctrl+H] replaces words, [Ctrl+R] captions again and [Ctrl+Z] undoes."),
            tr("*Write files* shows each change before it is made."),
        ),
        tr("No caption file is changed until you write, and *Undo writes* takes that back."),
        job="captions",
    ),
    Topic(
        "images",
        tr("Photo library"),
        tr("Find, sort and keyword a shoot."),
        (
            tr("Drop the folder on the window, and choose *Photo library*."),
            tr("Search for what a picture shows, such as “a red car”. Right-click one for *More like this*."),
            tr("Press 1 to 5 to give stars."),
            tr("*Photo tools* suggests stars, and shows *Copies and bursts*."),
            tr("*Write files* keeps keywords and alt text as XMP, which photo apps read."),
        ),
        tr("No picture is ever deleted. Your stars are kept at once, in an XMP file beside each picture."),
        job="photos",
    ),
    Topic(
        "receipt-text",
        tr("Receipts and documents"),
        tr("Turn a folder of receipts into a spreadsheet."),
        (
            tr("Drop the folder on the window, and choose *Receipts and documents*."),
            tr("Shop, date, total, tax and currency are ready. *Add a column* for more, then *Make the table*."),
            tr("Choose a cell to see the print that it came from."),
            tr("[F4] goes to the next value that needs review. Correct it, or press *Accept*."),
            tr("*Export table* saves an Excel file with real numbers and dates, or a CSV file."),
        ),
        tr("A value that the print does not give is left empty."),
        job="receipts",
    ),
    Topic(
        "message-circle-question-mark",
        tr("My own questions"),
        tr("Ask the same of every picture in a folder."),
        (
            tr("Drop the folder on the window, and choose *My own questions*."),
            tr("Type a question, and choose *Any answer*, *Yes or no* or *One of a list*."),
            tr("Each question gives a column. Sort by one, or look at the doubtful answers first."),
            tr("*Export table* saves the answers."),
        ),
        tr("A job can be paused, and resumed later from *Folders*."),
        job="questions",
    ),
    Topic(
        "plug",
        tr("In other programs"),
        tr("Let a screen reader's add-on, a photo library or a chat program ask this model."),
        (
            tr("Press [Ctrl+,] for the settings, and go to *Sharing*."),
            tr("Tick *Share the model with other programs*."),
            tr("In the other program, choose Ollama as the provider, and paste the *Address as Ollama*."),
            tr("Choose the model from its list, or paste the *Model name*."),
        ),
        tr("It works while this window is open, for programs on this computer. Nothing that they send is kept."),
    ),
)
