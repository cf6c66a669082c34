OWN = """\
---
status: active           # draft | active | completed
---
# Late fees

Members pay for overdue books.

- [X] Count the overdue days
- [ ] Charge the fee
  - kind: feature        # optional
  - files: library/fees.py, library/loans.py
  - tests may change: tests/test_loans.py
  - check: python -m library --audit
  - story: return-a-book
  - Round down to whole days.
  - [ ] Waive it for children
- [ ] Mention fees in the guide
  - kind: docs
"""

SPEC_KIT = """\
---
description: "Tasks for reservations"
---
# Tasks: Reservations

**Input**: the documents in this folder

## Format: `[ID] [P?] [Story] Description`

<!--
- [ ] T000 A sample that must not run
-->

## Phase 1: Setup

- [X] T001 Create the package in library/holds/

---

## Phase 2: User Story 1 - Reserve a book (Priority: P1) 🎯 MVP

**Goal**: a member joins the line

### Tests for User Story 1

- [ ] T002 [P] [US1] Test the line in tests/test_holds.py

### Implementation for User Story 1

- [x] T003 [US1] Add Hold in library/holds/model.py
- [ ] T004 [US1] Add the route (depends on T003)
  - Check: the page loads

**Checkpoint**: a book can be reserved

## Validation Checklist

- [ ] Every entity has a task

## Notes

- Commit often
"""

KIRO = """\
# Implementation Plan: Renewals

## Tasks

- [x] 1. Limits
  - [x] 1.1 Count renewals
  - [ ]* 1.2 Property test
- [x] 2. Renew a loan
  - [-] 2.1 Move the due date
    - _Requirements: 1.1, 2.3_
  - [ ]* 2.2 Property test
- [~] 3. Checkpoint - run the suite
- [ ] 4. Reminders
- [ ] 4.1 Send one a day before

## Task Dependency Graph

```json
{"waves": [{"id": 0, "tasks": ["1.1", "2.1"]}]}
```
"""

OPENSPEC = """\
## 1. Catalogue

- [x] 1.1 Import the records

## 2. Search

* [ ] 2.1 Search by author and verify its test passes
    - [?] 2.1.1 Fold accents
"""

ALL = {"groundwire": OWN, "spec-kit": SPEC_KIT, "kiro": KIRO, "openspec": OPENSPEC}
