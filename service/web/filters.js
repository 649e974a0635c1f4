// Turns the filter panel's fields into the API's filter.

export const FILTER_FIELDS = ["folder", "from", "until", "width", "where", "group", "sort", "relevant"];
const RANGES = { "<": "$lt", "<=": "$lte", ">": "$gt", ">=": "$gte" };

export const fieldName = (name) => (/^(metadata|file|exif)\./.test(name) ? name : `metadata.${name}`);

function typed(text) {
  try {
    const value = JSON.parse(text);
    return typeof value === "object" ? text : value;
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
    return [JSON.parse(where)];
  } catch (error) {
    throw new Error(`The filter isn't valid JSON: ${error.message}`);
  }
}

export function buildFilter({ folder, from, until, width, where = "" }) {
  const all = conditions(where.trim());
  if (folder) all.push({ "file.path": { $prefix: `${folder.replace(/^\/+|\/+$/g, "")}/` } });
  if (from) all.push({ "exif.date": { $gte: from } });
  if (until) all.push({ "exif.date": { $lte: `${until}T23:59:59` } });
  if (width) all.push({ "file.width": { $gte: Number(width) } });
  return all.length ? { $and: all } : {};
}
