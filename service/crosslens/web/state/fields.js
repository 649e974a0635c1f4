// Turns the values of metadata into the text of a form's fields, and back.

import { shown } from "../words.js";
import { parse } from "./api.js";

const SEPARATOR = /[,，、،\n]/;

export const isTagsField = (name) => name.toLowerCase() === "tags";
export const isTextList = (value) => Array.isArray(value) && value.every((element) => typeof element === "string");
export const splitWords = (text) => [...new Set(text.split(SEPARATOR).map((word) => word.trim()).filter(Boolean))];

/** Returns a field's words if it has a list of them. One text among the tags counts as a list. */
export function wordsIn(name, value) {
  const list = isTagsField(name) && typeof value === "string" ? [value] : value;
  return isTextList(list) ? list : null;
}

/** Words are joined by commas only if they can be split again, and are otherwise shown as JSON. */
export function fieldText(name, value) {
  const words = wordsIn(name, value), joined = words?.join(", ");
  if (!words) return shown(value);
  return !joined.startsWith("[") && JSON.stringify(splitWords(joined)) === JSON.stringify(words) ? joined : JSON.stringify(words);
}

function parsed(text) {
  try {
    return parse(text) ?? text;
  } catch {
    return text;
  }
}

/** Parses a field's text. A saved value keeps its type, tags are a list, and anything else is read as JSON if it can be. */
export function fieldValue({ name, text, savedName, saved }) {
  const isNowTags = isTagsField(name) && name !== savedName, value = parsed(text);
  if (saved !== undefined && !isNowTags && text === fieldText(savedName, saved)) return saved;
  if (isTagsField(name) || isTextList(saved)) return [Array, Object].includes(value.constructor) ? value : splitWords(text);
  return typeof saved === "string" ? text : value;
}
