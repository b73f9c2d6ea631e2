import type { YAMLError } from 'yaml';

export const QUOTE_IT = 'If it is text, put it in quotes';
export const NO_BREAK_SPACE =
  'this line has a no-break space, as pasted text may. Retype its spaces';

/** The parser's own words for these are obscure, or quote the file, which may hold secrets. */
const MESSAGES: Partial<Record<YAMLError['code'], string>> = {
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts no escape. Double it, or use single quotes',
  BLOCK_AS_IMPLICIT_KEY: `a key is indented too far, or a value has ": " in it. ${QUOTE_IT}`,
  MULTILINE_IMPLICIT_KEY: 'this line is not "key: value". Check for a missing colon or space',
  MULTIPLE_DOCS: 'a second document starts here. List every application under one "applications"',
  TAB_AS_INDENT: 'a tab indents this line. YAML takes only spaces',
  TAG_RESOLVE_FAILED: `a value cannot be read. ${QUOTE_IT}`,
};

/** Words the parser's complaint, given the line that it is about. */
export function explainSyntaxError(flaw: YAMLError, line: string): string {
  if (line.includes('\u00a0')) return NO_BREAK_SPACE;
  if (/^\s*```/.test(line)) return 'this line is a Markdown fence. Remove it';
  if (/(^|\s)\/[/*]/.test(line)) return 'a comment starts with # in YAML, and JSON has none';
  return MESSAGES[flaw.code] ?? flaw.message.replace(/: .*/s, '');
}
