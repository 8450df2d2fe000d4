showExplanations(document.getElementById("results"), JSON.parse(document.getElementById("data").textContent));
