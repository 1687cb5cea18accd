for (const stage of document.querySelectorAll("section")) {
  const places = element => element?.dataset.at.split(",") ?? [];
  const byPlace = new Map();
  for (const element of stage.querySelectorAll("[data-at]"))
    for (const place of places(element))
      byPlace.set(place, (byPlace.get(place) ?? new Set()).add(element));

  let lit = [];
  stage.addEventListener("mouseover", event => {
    lit.forEach(element => element.classList.remove("lit"));
    lit = places(event.target.closest("[data-at]")).flatMap(place => [...byPlace.get(place)]);
    lit.forEach(element => element.classList.add("lit"));
  });

  stage.addEventListener("click", event => {
    const tab = event.target.closest("nav button");
    if (tab) {
      const views = tab.closest(".pane").querySelectorAll(".view");
      [...tab.parentNode.children].forEach((other, at) => {
        other.setAttribute("aria-pressed", other === tab);
        views[at].hidden = other !== tab;
      });
    }
    for (const view of stage.querySelectorAll(".view")) {
      const first = view.querySelector(".lit");
      if (first && !view.contains(event.target))
        view.scrollTop += first.getBoundingClientRect().top - view.getBoundingClientRect().top - view.clientHeight / 3;
    }
  });
}
