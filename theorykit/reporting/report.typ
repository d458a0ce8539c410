// Everything from a check arrives as JSON strings, which Typst never reads as markup.
#let data = json(bytes(sys.inputs.data))
#let grey = luma(105)

#set document(title: data.title)
#set text(font: ("Libertinus Serif", "DejaVu Sans Mono"), size: 10.5pt, hyphenate: false, ligatures: false)
#set par(spacing: 0.95em)
#set page(paper: "a4", margin: (x: 2cm, top: 2cm, bottom: 2.2cm), footer: context {
  set text(size: 8.5pt, fill: grey)
  [theorykit #data.version #h(1fr) #counter(page).display("1 / 1", both: true)]
})
#show heading.where(level: 1): set text(size: 14pt)
#show heading.where(level: 2): set text(size: 10.5pt, fill: grey)
#show heading.where(level: 2): set block(above: 1.2em, below: 0.6em)
#show raw: set text(size: 7.6pt)

// Raise the exponents, written ^(…), in the sentences that theorykit composes.
#let powers(sentence) = {
  show regex("\^\((?:[^()]|\([^()]*\))*\)"): it => super(typographic: false, size: 0.75em, it.text.slice(2, -1))
  sentence
}
#let badge(check) = box(
  fill: rgb(check.colour), radius: 2pt, inset: (x: 4pt), outset: (y: 0.28em),
  text(fill: white, weight: "bold", size: 0.88em, check.verdict),
)
#let basis(check, lead: "") = text(fill: grey, size: 0.88em, lead + check.basis)
#let rule = table.hline(stroke: 0.6pt)
#let anchor(i) = label("check-" + str(i))

#text(size: 20pt, weight: "bold", data.title)
#v(-0.9em)
#text(fill: grey, data.date + " · " + data.tally)

// Many verdicts fit the first page only if their reasons wait for the checks' own pages.
#let brief = data.checks.len() > if data.comparison == "" { 12 } else { 4 }
#{
  set text(size: if brief { 8.5pt } else { 10.5pt })
  table(
    columns: (auto, 1fr, auto, auto, auto, auto, auto),
    align: (right, left, right, right, right, left, left),
    stroke: none, inset: (x: 4pt, y: if brief { 3.2pt } else { 4pt }),
    table.header(rule, [], [*Check*], [*Predicted*], [*Measured*], [*Interval*], [*Verdict*], [*Basis*], rule),
    ..data.checks.enumerate().map(((i, check)) => {
      let title = link(anchor(i), if brief { check.title } else { strong(check.title) })
      let reason = text(size: 9.5pt, powers(check.reason))
      (text(fill: grey, str(i + 1)), title, ..check.figures, badge(check), basis(check))
      if not brief { ([], table.cell(colspan: 6, breakable: false, inset: (top: 1pt, bottom: 7pt), reason)) }
    }).flatten(),
    rule,
  )
}

#if data.comparison != "" { image(bytes(data.comparison), format: "svg", width: 100%) }

#text(size: 8.5pt, fill: grey)[
  *Reading the verdicts.* A claimed slope or exponent is
  _supported_ when its whole interval lies within a stated band about the prediction,
  _contradicted_ when the interval is clear of that band, and otherwise _inconclusive_. For an
  inequality, the figure is the worst ratio of its left side to its right. A verdict by _simulation_
  rests on random draws or noisy data, and one by _computation_ on values without sampling error.
  Both speak only of the cases tried. A _proof_ covers every case.
]

#for (i, check) in data.checks.enumerate() {
  pagebreak()
  [#heading(level: 1, str(i + 1) + ". " + check.title) #anchor(i)]
  block(stroke: (left: 2pt + rgb(check.colour)), inset: (left: 9pt, y: 3pt), above: 1em)[
    *Claim.* #powers(check.claim)

    #badge(check) #h(2pt) #basis(check, lead: "by ") #h(4pt) #powers(check.reason)
  ]
  if check.setup.len() > 0 {
    [== Set-up]
    set text(size: 9.5pt)
    grid(
      columns: (auto, 1fr), column-gutter: 9pt, row-gutter: 0.6em,
      ..check.setup.pairs().map(((name, value)) => (emph(name), value)).flatten(),
    )
  }
  [== Evidence]
  if check.svg != "" {
    let long = check.tables.any(part => part.rows.len() > 24)
    align(center, image(bytes(check.svg), format: "svg", width: if long { 80% } else { 100% }))
  }
  for part in check.tables {
    set text(size: 8pt)
    set par(leading: 0.35em)
    align(center, table(
      columns: part.header.len(), align: right + bottom, stroke: none, inset: (x: 3.6pt, y: if part.rows.len() > 24 { 1.45pt } else { 2.4pt }),
      table.header(rule, ..part.header.map(name => strong(name.replace(" ", "\n"))), table.hline(stroke: 0.3pt)),
      ..part.rows.flatten(), rule,
    ))
  }
  [== Notes]
  set text(size: 9.5pt)
  if check.notes.len() == 0 [Nothing was repaired, dropped or failed.] else { list(..check.notes) }
  block(breakable: check.reproduce.len() > 1500)[
    == To reproduce
    #raw(check.reproduce, block: true)
    #text(size: 8.5pt, fill: grey, check.versions)
  ]
}
