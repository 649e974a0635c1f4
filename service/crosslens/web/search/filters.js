// Turns the address's fields into the API's filter.

import { parse } from "../state/api.js";

const RANGES = { "<": "$lt", "<=": "$lte", ">": "$gt", ">=": "$gte" };

export const fieldName = (name) => (/^(metadata|file|exif|place|about)\./.test(name) ? name : `metadata.${name}`);

function typed(text) {
  try {
    const value = parse(text);
    return /^\s*(null|[[{])/.test(text) ? text : value;
  } catch {
    return text;
  }
}

function condition(text) {
  const [, name, sign, rest] = text.match(/^([^<>=!]*?)\s*(?:(<=|>=|!=|<|>|=)\s*(.+))?$/) ?? [];
  if (!name) throw new Error(`Can't read the condition "${text}". Write it like price < 20, or colour = red, blue.`);
  if (!sign) return { [fieldName(name)]: { $exists: true } };
  if (sign in RANGES) return { [fieldName(name)]: { [RANGES[sign]]: typed(rest) } };
  // 42 may be stored as a number or as a string.
  const test = { $in: rest.split(",").flatMap((value) => [value.trim(), typed(value.trim())]) };
  return { [fieldName(name)]: sign === "=" ? test : { $not: test } };
}

function conditions(where) {
  if (!where.startsWith("{")) return where.split(";").map((part) => part.trim()).filter(Boolean).map(condition);
  try {
    return [parse(where)];
  } catch (error) {
    throw new Error(`The filter isn't valid JSON: ${error.message}`);
  }
}

/** Parses an `is` of the address, which has a field and either a value or the two ends of a range. */
export function parseChoice(text) {
  try {
    const [field, ...values] = parse(text);
    return { field: field.toString(), values };
  } catch {
    return { field: "id", values: [text] };
  }
}

function choice(text) {
  const { field, values } = parseChoice(text), [min, max] = values;
  return { [field]: values.length < 2 ? { $eq: min } : { ...(min != null && { $gte: min }), ...(max != null && { $lt: max }) } };
}

const TESTS = {
  when: (value) => ({ date: { $prefix: value } }),
  country: (value) => ({ "place.country": value }),
  city: (value) => ({ "place.city": value }),
  source: (value) => ({ "file.source": value }),
  folder: (value) => ({ "file.path": { $prefix: `${value.replace(/^\/+|\/+$/g, "")}/` } }),
  kind: (value) => ({ "file.type": { $prefix: value } }),
  from: (value) => ({ date: { $gte: value } }),
  until: (value) => ({ date: { $lte: `${value}T23:59:59` } }),
  width: (value) => ({ "file.width": { $gte: Number(value) } }),
};

export function buildFilter(address) {
  const all = [
    ...conditions(address.where.trim()),
    ...address.is.map(choice),
    ...Object.entries(TESTS).filter(([name]) => address[name]).map(([name, test]) => test(address[name])),
  ];
  return all.length ? { $and: all } : {};
}
