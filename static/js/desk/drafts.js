// What is not yet submitted, kept with the tab so that it outlives a reload or a visit to the sign-in page.

import { config } from "./page.js";

const KEY = `calibrant:drafts:${JSON.stringify([config.person, location.pathname])}`;

export class Drafts {
  /** Those of the page before this one that have not found their sheets: {subject, item, isOpen, answer, words}. */
  unplaced = JSON.parse(sessionStorage.getItem(KEY)) ?? [];

  /** Give the sheet its draft, unless it has been answered or reopened since. Gives whether it had one. */
  restore(sheet) {
    const fits = ({ subject, item, isOpen }) => subject === sheet.subject && item === sheet.item.id && isOpen === sheet.isOpen;
    const place = this.unplaced.findIndex(fits);
    if (place >= 0) sheet.draft = this.unplaced.splice(place, 1)[0].answer;
    return place >= 0;
  }

  store(sheets) {
    const drafts = sheets.map((sheet) => {
      const { subject, item, isOpen, draft } = sheet;
      return { subject, item: item.id, isOpen, answer: draft, words: sheet.inWords(draft) };
    });
    try {
      sessionStorage.setItem(KEY, JSON.stringify([...drafts, ...this.unplaced]));
    } catch {
      sessionStorage.removeItem(KEY); // storage is full, and an older draft must not come back in this one's place
    }
  }
}
