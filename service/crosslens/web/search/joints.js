// Lists the small words that tie a thing into a query, in the languages that the model reads. They leave with the thing.

const LETTER = "[\\p{L}\\p{N}]", UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/u;

/** Returns a pattern for any of the words. One that ends in an apostrophe, or is Chinese or Japanese, needs no space beside it. */
function anyOf(words) {
  const bounded = (word) => (UNSPACED.test(word) ? word : `(?<!${LETTER})${word.replace("'", "['’]")}${word.endsWith("'") ? "" : `(?!${LETTER})`}`);
  return `(?:${words.trim().split(/\s+/).sort((a, b) => b.length - a.length).map(bounded).join("|")})`;
}

const JOINING = `and or but with plus just also  und oder aber mit sowie  en of maar met  et ou mais avec  y o pero con  e ed ma com mas
  и или а но с со  和 与 跟 及 以及 还有 或 或者 的 在 と や または の に が`;
const LEADING = `a an the some any to on in at from that which is are taken
  ein eine einen einem einer eines der die das den dem des von vom im auf am ist  een de het van op  un une le la les l' du d' dans sur à au
  una unos unas el los las del al sobre  uno un' il lo i gli di della nel nella su sul sulla  um uma os as do da em no na num numa
  в на у от  有 带 一个 一只 一条 一辆 一张 一把 一位 一件 一台 一些 で を は`;
const DENYING = `no not without nor neither never except excluding lacking minus \\w+n't
  ohne kein keine keinen keinem keiner nicht weder ausser außer  zonder geen niet behalve  sans pas ni aucun aucune sauf
  sin ningún ninguna excepto salvo  senza non né nessun nessuna nessuno tranne  sem não nem nenhum nenhuma exceto
  без не нет ни кроме  没有 没 无 不是 不要 不带 不含 不包含 不包括 不戴 不穿 除了 排除 非`;
const DENYING_AFTER = "いない ない なし 無し 無い 以外 抜き ではない じゃない 写っていない を除く";
const MARKS = "[\\s,;，、]";

const pattern = (source) => new RegExp(source, "isu");

export const GLUE_BEFORE = pattern(`(?:${MARKS}|${anyOf(`${JOINING} ${LEADING}`)})*$`);
export const JOINING_AT_START = pattern(`^(?:${MARKS}|${anyOf(`${JOINING} on that is`)})*`);
export const DENIAL_BEFORE = pattern(`(?:${anyOf(DENYING)}|(?<=\\s)-(?=$)).*$`);
export const DENIAL_AFTER = pattern(`^(?:[のがは]?${anyOf(DENYING_AFTER)}|\\s+${anyOf("ist sind")}$)`);
export const ALSO_DENIED = pattern(`^${MARKS}*${anyOf("or nor and und oder noch en of et ou ni y o e né nem и или ни 和 或 と や も")}?\\s*${anyOf(LEADING)}?\\s*$`);
export const AFTER_POSITION = pattern(`^(?:\\s+${anyOf("of side it them von vom van de du d' del di della do da от")})*`);

const JOINT = pattern(`^${anyOf(`${JOINING} ${LEADING}`)}+$`);
export const isJoint = (word) => JOINT.test(word);
