// The note, once the call is over.
import { Note } from "./note.js";

const form = document.getElementById("note");
new Note(form, () => form.dataset.call);
[...form.querySelectorAll("input[type=text]")].find((field) => !field.value)?.focus();
